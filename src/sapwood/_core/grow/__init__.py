"""Grows trees: divides each node's rows, builds the nodes, and shares the work among threads."""
