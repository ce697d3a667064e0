"""ID5R (Utgoff 1989): a tree that learns and forgets rows one at a time.

row_store      the rows that are held
sorted_blocks  one numeric feature's rows at one node, in order, and their best threshold
node_counts    a node's class counts for every feature, and its best test
working_tree   the tree of linked nodes that changes in place
pull_up        restructures a subtree when its best test changes
update         adds or removes rows and repairs the tree; start here
snapshot       copies the working tree into a FlatTree
"""
