"""The loops that gain from wide vectors.

Where the toolchain allows, each is compiled for AVX2 and for the baseline, and the loader picks
one for the CPU. They use only integers, so both give the same results.
"""

from libc.stdint cimport INT32_MAX

cdef extern from *:
    """
    #include <stdint.h>
    #if defined(__x86_64__) && defined(__GLIBC__) && !defined(SAPWOOD_PORTABLE)
    #if defined(__GNUC__) && !defined(__clang__)
    #define CLONED __attribute__((target_clones("avx2", "default"))) static void
    CLONED sapwood_range(int32_t const *, Py_ssize_t, int32_t *);
    CLONED sapwood_around(int32_t const *, Py_ssize_t, int32_t, int32_t *);
    CLONED sapwood_ranks(int32_t const *, int, int32_t *);
    #endif
    #endif
    """

cdef enum:
    LANES = 8  # the int32s in an AVX2 vector


cdef void find_range "sapwood_range"(const int32_t* codes, Py_ssize_t n,
                                     int32_t* out) noexcept nogil:
    cdef int32_t low = codes[0], high = codes[0]
    cdef Py_ssize_t i
    for i in range(n):
        low = min(low, codes[i])
        high = max(high, codes[i])
    out[0], out[1] = low, high


cdef void find_around "sapwood_around"(const int32_t* codes, Py_ssize_t n, int32_t bound,
                                       int32_t* out) noexcept nogil:
    cdef int32_t below = 0, above = INT32_MAX, left
    cdef Py_ssize_t i
    for i in range(n):
        left = -<int32_t>(codes[i] < bound)
        below = max(below, codes[i] & left)
        above = min(above, (codes[i] | left) & INT32_MAX)
    out[0], out[1] = below, above


cdef void find_ranks "sapwood_ranks"(const int32_t* distinct, int n, int32_t* ranks) noexcept nogil:
    """For each of `n` distinct numbers, count the smaller ones.

    Both arrays must be padded to a multiple of LANES.
    """
    cdef int32_t smaller[LANES]
    cdef int i, lane, first = 0
    while first < n:
        for lane in range(LANES):
            smaller[lane] = 0
        for i in range(n):
            for lane in range(LANES):
                smaller[lane] += distinct[i] < distinct[first + lane]
        for lane in range(LANES):
            ranks[first + lane] = smaller[lane]
        first += LANES


cdef Range code_range(const uint32_t* codes, Py_ssize_t n) noexcept nogil:
    """The least and the greatest of one or more codes."""
    cdef int32_t out[2]
    find_range(<const int32_t*>codes, n, out)
    return Range(out[0], out[1])


cdef Range codes_around(const uint32_t* codes, Py_ssize_t n, int32_t bound) noexcept nogil:
    """The greatest code below `bound`, or 0; and the least of the others, or INT32_MAX."""
    cdef int32_t out[2]
    find_around(<const int32_t*>codes, n, bound, out)
    return Range(out[0], out[1])


cdef void rank_sort(const uint64_t* keys, uint64_t* out, int n) noexcept nogil:
    """Place each of a few sort keys by counting the smaller ones: quadratic, but without branches.

    `n` is at most MAX_RANKED, and the codes must leave INDEX_BITS of an int32 free. `out` gets the
    sorted keys, and must not be `keys`.
    """
    cdef int32_t distinct[MAX_RANKED + LANES]
    cdef int32_t ranks[MAX_RANKED]
    cdef int i
    for i in range(n):
        distinct[i] = <int32_t>((keys[i] >> 32) << INDEX_BITS) | i
    for i in range(LANES):
        distinct[n + i] = INT32_MAX
    find_ranks(distinct, n, ranks)
    for i in range(n):
        out[ranks[i]] = keys[i]
