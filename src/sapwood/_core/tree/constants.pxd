# The kinds of node, and the special values of a node's fields.


cdef enum Kind:
    LEAF
    CUT       # `x <= cut` takes branch 0. An infinite cut sets known against missing.
    SUBSET    # the listed categories take branch 0, all others branch 1
    MULTIWAY  # the i-th listed category takes branch i; the others' branches are empty
    GROUPED   # lists categories, their branches, and the number of branches; others take the last


cdef enum:
    # In place of the branch that a missing value takes:
    SHARED = -1
    NO_BRANCH = -2  # it is a category of a MULTIWAY test, and its branch is empty
    # In place of True in a node's `saw_missing`:
    FILLED_BY_CLASS = 2
