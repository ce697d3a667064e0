"""Exact path-dependent Shapley values, by Gauss-Legendre quadrature. docs/algorithms.md has more.

On the way from the root to a leaf, a feature has `a`, which is 1 while the row passes all its
tests and then 0, and `b`, the product of the branches' fractions of the training weight at those
tests. At a quadrature point t, its factor is u = t a + (1 - t) b.

Going down an edge multiplies the "product" of all features' factors by the ratio in which one of
them changes. Coming back up, a node's "sums" add up its leaves' values times their products, and
the edge's feature is credited with a multiple of them.

A lane is one row. A lane "passes" an edge, "fails" it, or does neither: it had failed before, or
its value is missing and shared. In both those cases the ratio is the edge's fraction, and there is
no credit. So an edge has two tables, whatever the rows.
"""

from libc.math cimport ceil, sqrt
from libc.stdint cimport int32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

import functools

import numpy as np

from ..util.bits cimport count_bits
from ..util.memory cimport Scratch, reserve
from ..util.parallel cimport Stop
from ..vector.lanes cimport LANES, Edge, EdgePoint, kernels, whole_vectors
from .descend cimport AnyKeys, AnyTest, Lane, MissingKeys, Thresholds, advance, keys_t, tests_t
from .outline cimport GROUP_CLASSES, Outline, OutlineNode
from .packed_tree cimport MISSING_SHARED, PackedNode
from .predictor cimport Ensemble, Walk, find_ends
from .tile cimport Tile

cdef enum:
    MAX_LANES = 128
    WORK_DOUBLES = 1 << 22  # what the levels may take, unless one vector of lanes needs more
    ALIGNMENT = 64          # of the work area, in bytes
    # For d factors, n points leave an error of about exp(-2 n^2 / d). With this many for each
    # square root of d, that is far below rounding.
    POINTS_PER_ROOT = 5
    NEWTON_STEPS = 4


cdef struct Level:
    # A node on the way down, and the edge that led to it.
    Edge edge
    Py_ssize_t node
    Py_ssize_t n_visited  # of its children, the extra leaf being the last
    uint64_t summed       # the classes whose sums have been begun
    double b              # these two: of the edge's feature, below the edge
    double* a             # by lane
    Py_ssize_t previous   # the level above that last set them; 0 if none did
    int32_t* branches     # by lane: the child taken, counted from the node; 0 if it is shared
    double* product
    double* sums          # for each of the node's classes


cdef class Explainer:
    """One thread's buffers. `leaf_weights` and `tolerance` are as for `Outline.measure`."""

    cdef Ensemble ensemble
    cdef Outline outline
    cdef list leaf_weights
    cdef double tolerance
    cdef Stop stop
    cdef Scratch scratch
    cdef Walk walk
    cdef Level* levels
    cdef double* work
    cdef Py_ssize_t level_capacity, work_capacity
    cdef Py_ssize_t* last_level  # by a feature's place: the deepest whose edge tests it, or 0
    cdef int32_t* leaf_classes
    cdef double* leaf_values
    cdef const double[::1] points, weights
    # For the classes and lanes at hand:
    cdef Py_ssize_t first_class, end_class, n_lanes
    cdef Py_ssize_t block  # the doubles in a product, or in one class's sums
    cdef double* credits   # by feature's place, the root's class and lane
    cdef double centre     # what is taken from every leaf's value, to keep rounding small

    def __cinit__(self, Ensemble ensemble not None, list leaf_weights not None, double tolerance,
                  bint hard, Stop stop not None):
        if len(leaf_weights) != ensemble.n_trees:
            raise ValueError("there must be weights for each tree")
        self.ensemble, self.leaf_weights, self.tolerance = ensemble, leaf_weights, tolerance
        self.outline, self.stop, self.scratch = Outline(ensemble.n_features, hard), stop, Scratch()
        self.last_level = <Py_ssize_t*>self.scratch.take(ensemble.n_features, sizeof(Py_ssize_t))
        self.leaf_classes = <int32_t*>self.scratch.take(ensemble.n_classes, sizeof(int32_t))
        self.leaf_values = <double*>self.scratch.take(ensemble.n_classes, sizeof(double))

    def __dealloc__(self):
        free(self.levels)
        free(self.work)

    def add(self, matrix, double[:, :, ::1] out not None, Py_ssize_t n_classes, double centre):
        """Add each tree's values, for the first `n_classes`, to `out`: by row, feature and class.

        Return the first row that a hard vote shares between leaves, and so has none; or -1.
        """
        cdef Ensemble ensemble = self.ensemble
        cdef Py_ssize_t t, row, group, n_groups = (n_classes + GROUP_CLASSES - 1) // GROUP_CLASSES
        if (not 0 < len(matrix) == out.shape[0] or out.shape[1] != ensemble.n_features
                or not 0 <= n_classes <= out.shape[2] == ensemble.n_classes):
            raise ValueError("the output does not fit the rows or the trees")
        _memory = ensemble.start_walk(matrix, &self.walk)  # keeps the walk's buffers alive
        self.centre = centre
        for t in range(ensemble.n_trees):
            if self.stop.requested:
                break
            if self.outline.hard and ensemble.trees[t].forks != NULL:
                find_ends(ensemble.trees, t, t + 1, &self.walk)
                for row in range(out.shape[0]):
                    if self.walk.ends[row].child:
                        return row
            self.outline.measure(&ensemble.trees[t], self.leaf_weights[t], self.tolerance)
            if self.outline.depth == 0:
                continue
            self.points, self.weights = quadrature(min(self.outline.depth, self.outline.n_tested))
            with nogil:
                for group in range(n_groups):
                    self.first_class = group * GROUP_CLASSES
                    self.end_class = min(self.first_class + GROUP_CLASSES, n_classes)
                    add_group(self, &out[0, 0, 0])
        return -1


@functools.lru_cache
def quadrature(Py_ssize_t n_factors):
    """Points in (0, 1) and their weights, to integrate a product of that many linear factors."""
    n_points = min((n_factors + 1) // 2, <Py_ssize_t>ceil(POINTS_PER_ROOT * sqrt(n_factors)))
    # NumPy's roots differ in their last bits by processor, so they are only where Newton's method
    # starts. That takes plain arithmetic, which rounds alike everywhere.
    roots = np.polynomial.legendre.leggauss(n_points)[0].round(8) + 0.0
    for _ in range(NEWTON_STEPS):
        before, value = np.ones(n_points), roots
        for degree in range(1, n_points):
            after = ((2 * degree + 1) * roots * value - degree * before) / (degree + 1)
            before, value = value, after
        slope = n_points * (before - roots * value) / (1 - roots * roots)
        roots = roots - value / slope
    return (roots + 1) / 2, 1 / ((1 - roots * roots) * slope * slope)


cdef int add_group(Explainer self, double* out) except -1 nogil:
    """Add one tree's values for one group of classes, a block of rows at a time."""
    cdef Py_ssize_t n_present = self.outline.mark_classes(self.first_class, self.end_class)
    cdef Py_ssize_t n_points = self.points.shape[0], n_levels = self.outline.depth + 1
    cdef Py_ssize_t n, first = 0, n_rows = self.walk.tile.n_rows
    # In doubles for each lane. A level's table of points takes less than a product does.
    cdef Py_ssize_t needed = (n_levels * (n_points * (n_present + 2) + 4)
                              + self.outline.n_tested * n_present)
    cdef Py_ssize_t max_lanes = min(max(WORK_DOUBLES // needed & -LANES, LANES), MAX_LANES)
    max_lanes = min(max_lanes, whole_vectors(n_rows))
    reserve(<void**>&self.levels, &self.level_capacity, n_levels, sizeof(Level))
    reserve(<void**>&self.work, &self.work_capacity, needed * max_lanes + ALIGNMENT, sizeof(double))
    self.credits = <double*>((<size_t>self.work + ALIGNMENT - 1) & -<size_t>ALIGNMENT)
    while n_present and first < n_rows and not self.stop.requested:
        n = min(max_lanes, n_rows - first)
        self.n_lanes = whole_vectors(n)
        self.block = self.n_lanes * n_points
        memset(self.credits, 0, self.outline.n_tested * n_present * self.n_lanes * sizeof(double))
        visit_nodes(self, first, n, n_present)
        hand_over(self, first, n, out)
        first += n
    return 0


cdef void hand_over(Explainer self, Py_ssize_t first_row, Py_ssize_t n, double* out) noexcept nogil:
    cdef Py_ssize_t place, label, lane, n_classes = self.ensemble.n_classes
    cdef Py_ssize_t row_size = self.ensemble.n_features * n_classes
    cdef const double* credits = self.credits
    cdef double* cells
    for place in range(self.outline.n_tested):
        for label in range(self.first_class, self.end_class):
            if (self.outline.nodes[0].classes >> (label - self.first_class)) & 1:
                cells = (out + first_row * row_size + self.outline.features[place] * n_classes
                         + label)
                for lane in range(n):
                    cells[lane * row_size] += credits[lane]
                credits += self.n_lanes


cdef inline void lay_out(Explainer self, Level* level, double* start) noexcept nogil:
    """Point a level's buffers into the work area. Its sums come last, as their size varies."""
    level.a, level.branches = start, <int32_t*>(start + self.n_lanes)
    level.edge.n_points, level.edge.n_lanes = self.points.shape[0], self.n_lanes
    level.edge.points = <EdgePoint*>(start + 2 * self.n_lanes)
    level.product = start + 2 * self.n_lanes + whole_vectors(4 * level.edge.n_points)
    level.sums = level.product + self.block


cdef inline void find_branches(Explainer self, const Level* level, Py_ssize_t first_row,
                               Py_ssize_t n, tests_t tests, keys_t keys) noexcept nogil:
    cdef const PackedNode* node = self.outline.tree.nodes + level.node
    cdef const Tile* tile = &self.walk.tile
    cdef Lane lane = Lane(node, tile.keys + first_row * tile.width, NULL, self.outline.tree)
    cdef int32_t branches[MAX_LANES]  # local, so that the test can stay in registers
    cdef Py_ssize_t i
    for i in range(n):
        branches[i] = advance(node, &lane, tile, tests, keys, MISSING_SHARED) - node
        lane.row += tile.width
    for i in range(n, self.n_lanes):
        branches[i] = 0
    memcpy(level.branches, branches, self.n_lanes * sizeof(int32_t))


cdef inline void open_test(Explainer self, Level* level, Py_ssize_t first_row,
                           Py_ssize_t n) noexcept nogil:
    """Begin a test: find the branch that each of `n` rows takes there."""
    if not self.outline.tree.thresholds_only:
        find_branches(self, level, first_row, n, AnyTest(0), AnyKeys(0))
    elif self.walk.tile.is_exact:
        find_branches(self, level, first_row, n, Thresholds(0), MissingKeys(0))
    else:
        find_branches(self, level, first_row, n, Thresholds(0), AnyKeys(0))
    level.n_visited = level.summed = 0


cdef inline void make_edge(Explainer self, const Level* parent, const Level* previous,
                           Level* level) noexcept nogil:
    """Fill in the edge to `level.node`. `previous` has the feature's a and b."""
    cdef EdgePoint* points = <EdgePoint*>level.edge.points
    cdef double fraction = self.outline.nodes[level.node].fraction, b = previous.b
    cdef double t, inverse, after, below = b * fraction
    cdef Py_ssize_t i
    for i in range(level.edge.n_points):
        t = self.points[i]
        after = t + (1 - t) * below
        inverse = 1 / ((t + (1 - t) * b) * after * (1 - t))  # one division serves all four
        points[i] = EdgePoint(
            pass_ratio=after * after * (1 - t) * inverse,
            fail_ratio=(1 - t) * below * after * (1 - t) * inverse,
            pass_credit=self.weights[i] * (b - below) * (1 - t) * inverse,
            fail_credit=-self.weights[i] * after * inverse,
        )
    level.b, level.edge.fraction = below, fraction
    level.edge.passed, level.edge.taken = previous.a, parent.branches
    level.edge.branch = level.node - parent.node


cdef inline void credit(Explainer self, Level* parent, const Level* level, uint64_t bit,
                        const double* value, const double* source, double* credits) noexcept nogil:
    """`credit_lanes` for one class. `credits` are those of the edge's feature."""
    cdef const OutlineNode* nodes = self.outline.nodes
    kernels.credit_lanes(
        &level.edge, value, source, not parent.summed & bit,
        parent.sums + count_bits(nodes[parent.node].classes & (bit - 1)) * self.block,
        credits + count_bits(nodes[0].classes & (bit - 1)) * self.n_lanes,
    )
    parent.summed |= bit


cdef inline void go_up(Explainer self, Level* parent, const Level* level,
                       Py_ssize_t n_present) noexcept nogil:
    cdef const OutlineNode* node = &self.outline.nodes[level.node]
    cdef double* credits = (self.credits
                            + self.outline.nodes[parent.node].place * n_present * self.n_lanes)
    cdef uint64_t classes = node.classes
    cdef const double* sums = level.sums
    cdef Py_ssize_t k, label
    if node.n_children:
        while classes:
            credit(self, parent, level, classes & (0 - classes), NULL, sums, credits)
            classes, sums = classes & (classes - 1), sums + self.block
        return
    for k in range(self.outline.leaf_values(level.node, self.leaf_classes, self.leaf_values)):
        label = self.leaf_classes[k] - self.first_class
        if 0 <= label < GROUP_CLASSES and (classes >> label) & 1:
            self.leaf_values[k] -= self.centre
            credit(self, parent, level, <uint64_t>1 << label, &self.leaf_values[k], parent.product,
                   credits)


cdef void visit_nodes(Explainer self, Py_ssize_t first_row, Py_ssize_t n,
                      Py_ssize_t n_present) noexcept nogil:
    """Walk the tree depth first with `n` rows, leaving out subtrees with none of the classes."""
    cdef const OutlineNode* nodes = self.outline.nodes
    cdef const OutlineNode* node
    cdef Level* level = self.levels
    cdef Py_ssize_t i, child
    lay_out(self, level, self.credits + self.outline.n_tested * n_present * self.n_lanes)
    level.node, level.b = 0, 1
    for i in range(self.n_lanes):
        level.a[i] = 1
    for i in range(self.block):
        level.product[i] = 1
    open_test(self, level, first_row, n)
    while not self.stop.requested:
        node = &nodes[level.node]
        if level.n_visited == node.n_children + (node.empty != 0):
            if level == self.levels:
                return
            level -= 1
            self.last_level[nodes[level.node].place] = level[1].previous
            go_up(self, level, level + 1, n_present)
            continue
        child = node.empty
        if level.n_visited < node.n_children:
            child = level.node + self.outline.tree.nodes[level.node].child + level.n_visited
        level.n_visited += 1
        if not nodes[child].classes:
            continue
        lay_out(self, level + 1, level.sums + count_bits(node.classes) * self.block)
        level[1].node, level[1].previous = child, self.last_level[node.place]
        make_edge(self, level, self.levels + level[1].previous, level + 1)
        if nodes[child].n_children:
            level += 1
            kernels.scale_lanes(&level.edge, level[-1].product, level.product, level.a)
            self.last_level[node.place] = level - self.levels
            open_test(self, level, first_row, n)
        else:
            go_up(self, level, level + 1, n_present)
