"""A finished tree as flat arrays, checked so that kernels can trust every index in it."""

cimport cython
from libc.math cimport INFINITY, fabs

import numpy as np

from ..criteria.criterion cimport CLASSIFICATION, REGRESSION
from ..criteria.regression_stats cimport MEAN, N_MOMENTS, SQUARES, WEIGHT
from ..criteria.tolerances cimport J48_EPSILON, J48_GAP, NARROW_GAP_BITS
from ..util.memory cimport address_of
from .constants cimport CUT, GROUPED, LEAF, MULTIWAY, NO_BRANCH, SHARED, SUBSET

NODE = np.dtype([
    ("cut", "f8"), ("feature", "i4"), ("child", "i4"), ("n_children", "i4"), ("missing", "i4"),
    ("start", "i4"), ("size", "i4"), ("gap", "i2"), ("kind", "u1"), ("saw_missing", "u1"),
    ("n_values", "i4"),
])
KIND_LEAF, KIND_CUT, KIND_SUBSET, KIND_MULTIWAY, KIND_GROUPED = LEAF, CUT, SUBSET, MULTIWAY, GROUPED
MISSING_SHARED, MISSING_NO_BRANCH = SHARED, NO_BRANCH
C45_TOLERANCE, J48_MIN_GAP, C45_NARROW_GAP_BITS = J48_EPSILON, J48_GAP, NARROW_GAP_BITS


cdef class FlatTree:
    """Nodes in breadth-first order, so a loop over them runs top down or bottom up.

    Only leaves hold class counts, and only of the classes present. The empty branches of a
    multiway test are not stored. `n_categories` has an entry a feature, -1 where numeric. A
    regression tree has `n_classes` 0, and its leaves hold the moments of regression_stats.pxd.

    Where the counts do not give them, each node has an entry in `values`, which is what it predicts
    (a target, or the second class's probability), and in `costs`, which is its weighted impurity.
    Otherwise those are None.

    Only the grower gives a `depth`, and by that vouches for the nodes.
    """

    def __cinit__(self, nodes, members, count_classes, count_weights, n_categories,
                  Py_ssize_t n_classes, values=None, costs=None, Py_ssize_t depth=-1):
        if nodes.dtype != NODE or len(nodes) == 0 or len(count_classes) != len(count_weights):
            raise ValueError("the tree's arrays do not fit together")
        cdef const int32_t[::1] member = members, count_class = count_classes
        cdef const int32_t[::1] categories_of = n_categories
        cdef const double[::1] count_weight = count_weights
        self.nodes, self.members, self.n_categories = nodes, members, n_categories
        self.count_classes, self.count_weights = count_classes, count_weights
        self.n_nodes, self.n_classes = len(nodes), n_classes
        self.task = CLASSIFICATION if n_classes else REGRESSION
        with cython.boundscheck(False):  # they may be empty
            self.node, self.member = <const Node*>address_of(nodes), &member[0]
            self.count_class, self.count_weight = &count_class[0], &count_weight[0]
            self.categories_of = &categories_of[0]
        cdef const char* fault
        self.depth = max(depth, 0)
        with nogil:
            if depth >= 0:
                fault = counts_fault(self, count_class.shape[0])
            else:
                fault = find_fault(self, categories_of.shape[0], member.shape[0],
                                   count_class.shape[0])
        if fault != NULL:
            raise ValueError(fault.decode())
        for array in (nodes, members, count_classes, count_weights):
            array.flags.writeable = False
        self.values, self.costs = by_node(values, self.n_nodes), by_node(costs, self.n_nodes)
        if costs is not None and (n_classes or self.costs.min() < 0):
            raise ValueError("the nodes' costs are out of range")
        cdef const double[::1] value = self.values
        if values is not None:
            if n_classes and not (n_classes == 2 and 0 <= values.min() <= values.max() <= 1):
                raise ValueError("the nodes' values are not probabilities of two classes")
            self.value = &value[0]

    def with_values(self, values, costs):
        """The same tree with these in place of its own."""
        return FlatTree(self.nodes, self.members, self.count_classes, self.count_weights,
                        self.n_categories, self.n_classes, values, costs)


cdef by_node(numbers, Py_ssize_t n_nodes):
    if numbers is None:
        return None
    numbers = np.array(numbers, np.float64)
    if numbers.shape != (n_nodes,) or not np.isfinite(numbers).all():
        raise ValueError("there must be a finite value or cost for each node")
    numbers.flags.writeable = False
    return numbers


cdef inline bint ascends_below(const int32_t* numbers, Py_ssize_t n,
                               Py_ssize_t bound) noexcept nogil:
    cdef Py_ssize_t i, previous = -1
    for i in range(n):
        if numbers[i] <= previous:
            return False
        previous = numbers[i]
    return previous < bound


cdef bint is_sound_test(FlatTree tree, const Node* node) noexcept nogil:
    cdef const int32_t* members = tree.member + node.start
    cdef Py_ssize_t i, n_listed = node.size // 2, n_categories = tree.categories_of[node.feature]
    if node.kind == CUT:
        return (node.n_children == 2 and node.size == 0
                and (node.cut == node.cut if n_categories < 0 else node.cut == INFINITY))
    if node.kind == SUBSET:
        return node.n_children == 2 and ascends_below(members, node.size, n_categories)
    if node.kind == MULTIWAY:
        return (node.n_children == node.size and ascends_below(members, node.size, n_categories + 1)
                and (node.missing == node.size - 1 or not has_missing_branch(tree, node)))
    for i in range(n_listed, 2 * n_listed):
        if not 0 <= members[i] < node.n_children:
            return False
    return (node.size % 2 and members[2 * n_listed] == node.n_children
            and node.n_children - 2 <= n_categories
            and ascends_below(members, n_listed, n_categories))


cdef struct Cursor:
    # Where the next test's children and categories, and the next leaf's counts, must start.
    Py_ssize_t child, member, count
    Py_ssize_t level_end  # of the deepest level that has had a test


cdef inline const char* leaf_fault(FlatTree tree, const Node* node, Cursor* at,
                                   Py_ssize_t n_counts) noexcept nogil:
    if node.n_children or node.child or node.start != at.count or node.size < 0:
        return "a leaf is malformed"
    at.count += node.size
    if at.count > n_counts or (tree.task == REGRESSION and node.size != N_MOMENTS):
        return "a leaf has the wrong number of counts"
    if not ascends_below(tree.count_class + node.start, node.size, tree.n_classes or N_MOMENTS):
        return "a leaf's classes are out of range or order"
    return NULL


cdef inline const char* test_fault(FlatTree tree, Py_ssize_t index, Cursor* at,
                                   Py_ssize_t n_features, Py_ssize_t n_members) noexcept nogil:
    cdef const Node* node = &tree.node[index]
    if index >= at.child:
        return "a node has no parent"
    if index >= at.level_end:
        tree.depth += 1
        at.level_end = at.child
    if node.kind > GROUPED or not 0 <= node.feature < n_features or node.n_values < 0:
        return "a test's kind or feature is out of range"
    if node.n_children < 1:
        return "a test has no branches"
    if node.child != at.child or at.child + node.n_children > tree.n_nodes:
        return "a child is out of range or order"
    at.child += node.n_children
    if not (NO_BRANCH if node.kind == MULTIWAY else SHARED) <= node.missing < node.n_children:
        return "missing values take a branch that does not exist"
    if node.start != at.member or node.size < 0 or at.member + node.size > n_members:
        return "a test's categories are out of range"
    at.member += node.size
    if not is_sound_test(tree, node):
        return "a test's threshold, categories or branches do not fit it"
    return NULL


cdef double root_squared_error(const double* moments, Py_ssize_t n_leaves,
                               double weight) noexcept nogil:
    """That of all the leaves pooled, whose weights add up to `weight`. No node's is larger."""
    cdef const double* leaf
    cdef double origin = moments[MEAN], offset = 0, squares = 0, deviation
    cdef Py_ssize_t i
    for i in range(n_leaves):
        leaf = moments + i * N_MOMENTS
        offset += leaf[WEIGHT] * (leaf[MEAN] - origin)
    offset /= weight
    for i in range(n_leaves):
        leaf = moments + i * N_MOMENTS
        deviation = (leaf[MEAN] - origin) - offset
        squares += leaf[SQUARES] + leaf[WEIGHT] * (deviation * deviation)
    return squares


cdef const char* counts_fault(FlatTree tree, Py_ssize_t n_counts) noexcept nogil:
    """Every count must be known to belong to a leaf."""
    cdef Py_ssize_t i, size = N_MOMENTS if tree.task == REGRESSION else 1
    cdef const double* count
    cdef double weight = 0
    for i in range(n_counts // size):
        count = tree.count_weight + i * size
        weight += count[WEIGHT]
        if not count[WEIGHT] > 0:
            return "a class count is not positive"
        if size > 1 and not (fabs(count[MEAN]) < INFINITY and 0 <= count[SQUARES] < INFINITY):
            return "a leaf's mean or squared error is out of range"
    if not 0 < weight < INFINITY:
        return "the class counts have no finite, positive sum"
    # Pruning pools leaves, and a pooled leaf must pass these checks too.
    if size > 1 and not root_squared_error(tree.count_weight, n_counts // size, weight) < INFINITY:
        return "the leaves' squared errors have no finite sum"
    return NULL


cdef const char* find_fault(FlatTree tree, Py_ssize_t n_features, Py_ssize_t n_members,
                            Py_ssize_t n_counts) noexcept nogil:
    """Say what is wrong with the tree, or return NULL. Also measure its depth."""
    cdef Cursor at = Cursor(child=1, member=0, count=0, level_end=0)
    cdef const char* fault
    cdef Py_ssize_t k
    cdef Batch batch
    batch.end = 0
    while next_batch(tree, &batch):
        for k in range(batch.n_tests):
            fault = test_fault(tree, batch.tests[k], &at, n_features, n_members)
            if fault != NULL:
                return fault
        for k in range(batch.n_leaves):
            fault = leaf_fault(tree, &tree.node[batch.leaves[k]], &at, n_counts)
            if fault != NULL:
                return fault
    if at.child != tree.n_nodes:
        return "a node has no parent"
    if at.member != n_members or at.count != n_counts:
        return "some categories or counts belong to no node"
    return counts_fault(tree, n_counts)
