"""ID5R: a tree that learns and forgets rows one at a time."""
