"""A finished tree as flat arrays, and the statistics of its nodes."""
