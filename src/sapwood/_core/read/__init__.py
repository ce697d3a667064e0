"""Reads one feature's values at one node, from a dense or a sparse column."""
