"""What a split is judged by: the statistics of a node, and the impurities made of them."""
