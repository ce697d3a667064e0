"""The training table, with each column coded once as small integers."""
