"""The sums and decisions of each pruning method."""
