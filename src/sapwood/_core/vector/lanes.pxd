# The kernels of kernels.h, which work on whole groups of LANES.
#
# So every array that they are given needs PADDING entries past its last, which they may read, and
# which they may overwrite unless it says otherwise. An `n_lanes` is a multiple of LANES.

from libc.stdint cimport int32_t, uint32_t, uint8_t

cdef extern from "kernels.h" nogil:
    enum:
        LANES
        PADDING "(2 * LANES)"
        NETWORK_ROWS     # that are sorted in registers
        SLOT_SHIFT       # to the bit of the first class, in a `SmallRow`
        MAX_GINI_WEIGHT  # of a node, for `sweep_gini`
        SWEEP_ARRAYS

    const double NO_GAIN  # of a pair that has no cut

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

    ctypedef struct SmallRow:
        # A row of a small node. For `sweep_gini`, its term has its weight in the low half, and in
        # the high half a bit for its class.
        uint32_t row, term

    ctypedef struct PairLanes:
        # The pairs of a batch; see split/batch.pyx. Arrays by pair are filled to whole LANES.
        Py_ssize_t n_pairs, most_rows
        Py_ssize_t room        # for each pair's keys: 2^k, if `most_rows` is over 8
        int32_t* keys          # by group of LANES pairs, by row, and by pair
        int32_t* scratch       # SWEEP_ARRAYS times LANES times `most_rows`
        int32_t* code_masks    # these five by pair
        int32_t* sorted_first  # a code that is to sort before the others, or -1
        int32_t* first_terms
        int32_t* n_rows
        int32_t* only_places   # of the one cut that is tried; NULL if all are
        int32_t index_bits     # of a key, for a row's place
        int32_t min_rows       # of a branch
        double tie             # for each unit of weight
        # A sweep writes these, by pair: of its best cut,
        double* gains
        double* left_weights
        int32_t* n_left
        int32_t* pure_sides    # a bit for each branch that is known to be pure
        int32_t* n_gaps        # and of all its distinct codes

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

        # Write the running sums of each of `n_words` histograms `step` apart, and clear those.
        void prefix_lanes(
            uint32_t* bins, Py_ssize_t step, Py_ssize_t n_lanes, Py_ssize_t n_words,
            uint32_t* words) noexcept nogil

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

        # Score each cut as S^2 / (W (total - W)), where W and S are its weight and its sum, each
        # added to `start`'s. Return the top score.
        double score_sums(const double* weights, const double* sums, Py_ssize_t n, RowTerms start,
                          double total, double* scores) noexcept nogil

        # Turn the words that start at each row's code into keys, and sort them.
        void sort_pairs(const PairLanes* lanes) noexcept nogil

        # Write each pair's best cut: of those that tie, the lowest. For squared error, the term
        # before a node's first has its weight, and its slack over twice that.
        void sweep_gini(const PairLanes* lanes, const SmallRow* rows) noexcept nogil
        void sweep_targets(const PairLanes* lanes, const RowTerms* terms) noexcept nogil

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
