"""The sums and decisions of each pruning method.

count_based      PEP, MEP, MDL and EBP without raising; and `cut_back`, which applies decisions
error_bound      C4.5's pessimistic estimate of a leaf's errors
subtree_raising  EBP with raising, which needs the training rows
reduced_error    REP, and the errors on validation rows
cost_complexity  the alpha at which each test is pruned

A parent's number is below its children's, so a loop from the last node goes from the leaves up.
"""
