"""The absolute error about its own median of each prefix of a sequence of rows.

Where weights are alike, the rows are linked in order of target and taken out from the last on, and
the median moves a few links each time. Otherwise one heavy row could move it over all the others,
so they are put into a Fenwick tree from the first on, which takes log n steps for each.
"""

from libc.math cimport INFINITY
from libc.string cimport memset

from ..criteria.outputs cimport Ranked
from ..criteria.tolerances cimport TIE
from ..util.sorting cimport bit_length, key_index

cdef enum:
    MAX_WEIGHT_RATIO = 32  # for the links: the most steps that one row can move the median


cdef int make_medians(Medians* medians, Py_ssize_t n_rows, Scratch scratch) except -1:
    medians.links = <Link*>scratch.take(n_rows + 2, sizeof(Link))
    medians.tree = <Sums*>scratch.take(n_rows + 1, sizeof(Sums))
    return 0


cdef inline double error_about(double median, Sums below, Sums whole) noexcept nogil:
    return median * (2 * below.weight - whole.weight) + (whole.total - 2 * below.total)


cdef inline void add_to(Sums* sums, Ranked row, double sign) noexcept nogil:
    sums.weight += sign * row.weight
    sums.total += sign * row.weight * row.target


cdef void unlink_rows(Link* links, const Output* output, Py_ssize_t n_rows, const uint64_t* keys,
                      Py_ssize_t n, Py_ssize_t step, Side* sides) noexcept nogil:
    """The rows in the sequence must be marked by a `following` of 1, and no others."""
    cdef const Ranked* ranked = output.ranked - 1  # by rank plus one, as the links are
    cdef Sums whole = Sums(0, 0), below = Sums(0, 0)
    cdef int32_t rank, median = 0
    cdef Py_ssize_t i
    cdef double half, value
    cdef Link link
    for rank in range(1, n_rows + 1):
        if links[rank].following:
            links[median].following, links[rank].previous, median = rank, median, rank
            add_to(&whole, ranked[rank], 1)
    links[median].following, median = 0, links[0].following
    for i in range(n - 1, -1, -1):
        half = whole.weight / 2
        while below.weight >= half * (1 - TIE) and links[median].previous:
            median = links[median].previous
            add_to(&below, ranked[median], -1)
        while below.weight + ranked[median].weight < half * (1 - TIE) and links[median].following:
            add_to(&below, ranked[median], 1)
            median = links[median].following
        value = ranked[median].target
        sides[i * step].score -= error_about(value, below, whole)
        if below.weight + ranked[median].weight <= half * (1 + TIE) and links[median].following:
            value = (value + ranked[links[median].following].target) / 2
        sides[i * step].value = output.value + value

        rank = output.ranks[key_index(keys[i * step])] + 1
        link = links[rank]
        links[link.previous].following = link.following
        links[link.following].previous = link.previous
        add_to(&whole, ranked[rank], -1)
        add_to(&below, ranked[rank], -<double>(rank < median))
        if rank == median and link.following:
            median = link.following
        elif rank == median and link.previous:
            median = link.previous
            add_to(&below, ranked[median], -1)


cdef inline Py_ssize_t find_rank(const Sums* tree, Py_ssize_t n_rows, double weight,
                                 Sums* below) noexcept nogil:
    """The first rank at which the rows reach `weight`, and the sums of those before it."""
    cdef Py_ssize_t rank = 0, stride = <Py_ssize_t>1 << (bit_length(n_rows) - 1)
    below[0] = Sums(0, 0)
    while stride:
        if rank + stride < n_rows and below.weight + tree[rank + stride].weight < weight:
            rank += stride
            below.weight += tree[rank].weight
            below.total += tree[rank].total
        stride >>= 1
    return rank


cdef void insert_rows(Sums* tree, const Output* output, Py_ssize_t n_rows, const uint64_t* keys,
                      Py_ssize_t n, Py_ssize_t step, Side* sides) noexcept nogil:
    cdef const Ranked* ranked = output.ranked
    cdef Sums whole = Sums(0, 0), below
    cdef Py_ssize_t i, rank, place
    cdef double half, value
    memset(tree, 0, (n_rows + 1) * sizeof(Sums))
    for i in range(n):
        rank = output.ranks[key_index(keys[i * step])]
        add_to(&whole, ranked[rank], 1)
        place = rank + 1
        while place <= n_rows:
            add_to(&tree[place], ranked[rank], 1)
            place += place & -place
        half = whole.weight / 2
        rank = find_rank(tree, n_rows, half * (1 - TIE), &below)
        value = ranked[rank].target
        sides[i * step].score -= error_about(value, below, whole)
        if below.weight + ranked[rank].weight <= half * (1 + TIE):
            value = (value + ranked[find_rank(tree, n_rows, half * (1 + TIE), &below)].target) / 2
        sides[i * step].value = output.value + value


cdef void subtract_errors(Medians* medians, const Output* output, Py_ssize_t n_rows,
                          const uint64_t* keys, Py_ssize_t n, Py_ssize_t step,
                          Side* sides) noexcept nogil:
    """Take each prefix's error from its score, and make its median its value.

    The sequence is `n` of the node's `n_rows`: the indices of `keys[0]`, `keys[step]` and so on.
    Its prefixes' sides are as far apart.
    """
    cdef double lightest = INFINITY, heaviest = 0
    cdef Py_ssize_t i, rank
    memset(medians.links, 0, (n_rows + 1) * sizeof(Link))
    for i in range(n):
        rank = output.ranks[key_index(keys[i * step])]
        medians.links[rank + 1].following = 1
        lightest = min(lightest, output.ranked[rank].weight)
        heaviest = max(heaviest, output.ranked[rank].weight)
    if heaviest <= MAX_WEIGHT_RATIO * lightest:
        unlink_rows(medians.links, output, n_rows, keys, n, step, sides)
    else:
        insert_rows(medians.tree, output, n_rows, keys, n, step, sides)
