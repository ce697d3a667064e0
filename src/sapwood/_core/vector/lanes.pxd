# The kernels of kernels.h, which work on whole groups of LANES.
#
# So every array that they are given needs PADDING entries past its last, which they may read, and
# which they may overwrite unless it says otherwise. An `n_lanes` is a multiple of LANES.

from libc.stdint cimport int32_t, uint32_t, uint8_t

cdef extern from "kernels.h" nogil:
    enum:
        LANES
        PADDING "(2 * LANES)"
        LIST_LANES     # the lists that are swept at once
        LIST_ROW_BITS  # a list's entry has a row in these low bits, and its value's rank above them
        LIST_ROW_MASK

    ctypedef struct Range:
        int32_t low, high

    ctypedef struct ClassField:
        # Where a class's weight lies in a set of 32-bit words, and its total at the node.
        int32_t word, shift, mask
        float total

    ctypedef struct RowTerms:
        double weight
        double deviation  # the weight times the target less the node's mean

    ctypedef struct RowArrays:
        uint32_t* rows
        int32_t* labels
        void* weights

    ctypedef struct EdgePoint:
        # Of a tree's edge at one quadrature point; see predict/shapley.pyx.
        double pass_ratio, fail_ratio, pass_credit, fail_credit

    ctypedef struct Edge:
        # A lane that has `passed` so far passes the edge if it has taken `branch`, and fails it if
        # it has taken any other but 0. The ratio of a lane that does neither is `fraction`.
        const EdgePoint* points
        const double* passed  # by lane: 1 or 0
        const int32_t* taken
        int32_t branch
        double fraction
        Py_ssize_t n_points, n_lanes

    ctypedef struct Kernels:
        # Write the codes of one or more rows, repeating the last to fill its vector. Return their
        # range. It may read 3 bytes past a code.
        Range gather_lanes(
            const void* codes, int width, const uint32_t* rows, Py_ssize_t n,
            uint32_t* out) noexcept nogil

        # These two need no padding. The first gives the least and the greatest of one or more
        # codes. The second gives the greatest code below `bound`, or 0; and the least other, or
        # INT32_MAX.
        Range code_range(const uint32_t* codes, Py_ssize_t n) noexcept nogil
        Range codes_around(const uint32_t* codes, Py_ssize_t n, int32_t bound) noexcept nogil

        # For each number, count the smaller ones.
        void count_smaller(const int32_t* numbers, int n, int32_t* counts) noexcept nogil

        # In each lane, add up the addends of the rows whose code is at most its threshold. That is
        # `low` plus the lane's number or, if `low` is -1, the code of the row with that number. The
        # addends past the last row must be 0.
        void count_lanes(
            const uint32_t* codes, const uint32_t* addends, Py_ssize_t n, int32_t low,
            Py_ssize_t n_lanes, uint32_t* words) noexcept nogil

        # The same for a range of up to LANES thresholds, with rows in the lanes, and a vector for
        # each of `n_words`. `row_words` says which one a row adds to, if there are several.
        void count_cuts(
            const uint32_t* codes, const uint32_t* addends, const uint32_t* row_words, Py_ssize_t n,
            Range range, Py_ssize_t n_words, uint32_t* words) noexcept nogil

        # Write the running sums of each of `n_words` histograms, and clear the histograms.
        void prefix_lanes(
            uint32_t* bins, Py_ssize_t n_lanes, Py_ssize_t n_words, uint32_t* words) noexcept nogil

        # Score each lane's left-hand class weights as the node's weight less their Gini cost, or 0
        # if a side is empty. Return the top score.
        float score_lanes(
            const uint32_t* words, Py_ssize_t n_lanes, const ClassField* fields,
            Py_ssize_t n_classes, float total, float* scores) noexcept nogil

        # List the lanes that score at least `least`. Return their number.
        Py_ssize_t find_lanes(
            const float* scores, Py_ssize_t n_lanes, float least, int32_t* found) noexcept nogil

        # Stably move the rows with a code below `bound` to the front, and return their number.
        # Write the codes nearest to it on either side. The entries past the node's rows are kept.
        Py_ssize_t partition_lanes(
            const uint32_t* codes, Py_ssize_t n, int32_t bound, const RowArrays* node,
            const RowArrays* spare, size_t weight_size, Range* around) noexcept nogil

        # For each of LIST_LANES sorted lists, from `start` on, write the top over its cuts of S^2 /
        # (L (total - L)), where L sums the weights on the left, and S the deviations.
        void sweep_lists(
            uint32_t** lists, Py_ssize_t start, Py_ssize_t n, const RowTerms* terms, double total,
            double* tops) noexcept nogil

        # In each list, from `start` on, stably move the rows that go left to the front. The entries
        # past the `n` are kept, and must be of rows that `goes_left` has a 0 or 1 for.
        void partition_lists(
            uint32_t** lists, Py_ssize_t n_lists, Py_ssize_t start, Py_ssize_t n,
            const uint8_t* goes_left, uint32_t* spare) noexcept nogil

        # Add up the addends, or the weights and deviations, of the rows whose code is below
        # `bound`. Those past the last row must be 0.
        uint32_t count_below(
            const uint32_t* codes, const uint32_t* addends, Py_ssize_t n,
            uint32_t bound) noexcept nogil
        RowTerms sum_below(
            const uint32_t* codes, const double* weights, const double* deviations, Py_ssize_t n,
            uint32_t bound) noexcept nogil

        # The next two need no padding. Their products and sums have a vector for each point, for
        # one group of LANES after another.

        # Write the product `above` times each lane's ratio at each point, and whether the lane
        # passes.
        void scale_lanes(
            const Edge* edge, const double* above, double* below, double* passes) noexcept nogil

        # Add a child's sums to its parent's `sums`, or set those if `is_first`; and add their
        # product with each lane's credit, over the points, to `credits`. `source` is the child's
        # sums or, for a leaf, whose `value` is not NULL, the product above the edge.
        void credit_lanes(
            const Edge* edge, const double* value, const double* source, bint is_first,
            double* sums, double* credits) noexcept nogil


cdef Kernels kernels  # of the instruction set in use


cdef inline Py_ssize_t whole_vectors(Py_ssize_t n) noexcept nogil:
    """The lanes in the fewest vectors that hold `n`."""
    return (n + LANES - 1) & -LANES
