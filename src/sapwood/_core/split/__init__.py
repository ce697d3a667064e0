"""Chooses a node's split: draws features, has each searched, and compares the results."""
