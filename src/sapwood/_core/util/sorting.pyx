"""Stable sorts of keys, which sorting.pxd defines, by rank counting, insertion or radix.

`spare` is always a second buffer as long as `keys`, which the sort overwrites.
"""

from libc.stdint cimport INT32_MAX
from libc.string cimport memset

from ..vector.lanes cimport LANES, kernels

cdef enum:
    MAX_DIGIT_BITS = 11  # so that a pass's counts, 8 kB, stay in the L1 cache
    BATCH = 4            # keys that a pass moves together
    INDEX_BITS = 6       # what `rank_sort` appends to a code, to break ties by position
    MAX_RANKED = 1 << INDEX_BITS  # the most keys that it sorts


cdef inline void rank_sort(const uint64_t* keys, uint64_t* out, int n) noexcept nogil:
    """Place each of a few keys by counting the smaller ones: quadratic, but without branches.

    The codes must leave INDEX_BITS of an int32 free.
    """
    cdef int32_t distinct[MAX_RANKED + LANES]
    cdef int32_t ranks[MAX_RANKED]
    cdef int i
    for i in range(n):
        distinct[i] = <int32_t>(key_code(keys[i]) << INDEX_BITS) | i
    for i in range(LANES):
        distinct[n + i] = INT32_MAX
    kernels.count_smaller(distinct, n, ranks)
    for i in range(n):
        out[ranks[i]] = keys[i]


cdef void insertion_sort(uint64_t* keys, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i, place
    cdef uint64_t key
    for i in range(1, n):
        key = keys[i]
        place = i
        while place > 0 and key_code(keys[place - 1]) > key_code(key):
            keys[place] = keys[place - 1]
            place -= 1
        keys[place] = key


cdef inline uint32_t advance(uint32_t* start) noexcept nogil:
    start[0] += 1
    return start[0] - 1


cdef uint64_t* radix_sort(uint64_t* keys, uint64_t* spare, Py_ssize_t n, int n_bits) noexcept nogil:
    """Sort from the lowest digit up. Return whichever buffer holds the result.

    A load is slow after a store whose address is not yet known. So each step is taken for a few
    keys before the next step is.
    """
    cdef uint32_t starts[1 << MAX_DIGIT_BITS]
    cdef uint64_t batch[BATCH]
    cdef uint32_t targets[BATCH]
    cdef int widest = min(bit_length(n) + 1, <int>MAX_DIGIT_BITS)
    cdef int n_passes = (n_bits + widest - 1) // widest
    cdef int width = (n_bits + n_passes - 1) // n_passes
    cdef uint32_t mask = (1 << width) - 1, total, digit
    cdef int shift = 32
    cdef Py_ssize_t i, k
    while shift < 32 + n_bits:
        memset(starts, 0, sizeof(uint32_t) << width)
        for i in range(n // BATCH):
            for k in range(BATCH):
                batch[k] = keys[BATCH * i + k]
            for k in range(BATCH):
                starts[(batch[k] >> shift) & mask] += 1
        for i in range(n - n % BATCH, n):
            starts[(keys[i] >> shift) & mask] += 1
        total = 0
        for digit in range(mask + 1):
            starts[digit], total = total, total + starts[digit]
        for i in range(n // BATCH):
            for k in range(BATCH):
                batch[k] = keys[BATCH * i + k]
            for k in range(BATCH):
                targets[k] = advance(&starts[(batch[k] >> shift) & mask])
            for k in range(BATCH):
                spare[targets[k]] = batch[k]
        for i in range(n - n % BATCH, n):
            spare[advance(&starts[(keys[i] >> shift) & mask])] = keys[i]
        keys, spare = spare, keys
        shift += width
    return keys


cdef uint64_t* sort_keys(uint64_t* keys, uint64_t* spare, Py_ssize_t n, int n_bits) noexcept nogil:
    """Sort keys whose codes are below 2^n_bits. Return whichever buffer holds the result."""
    if n < 2 or n_bits == 0:
        return keys
    if n <= MAX_RANKED and n_bits + INDEX_BITS < 32:
        rank_sort(keys, spare, n)
        return spare
    if n <= MAX_RANKED // 2:
        insertion_sort(keys, n)
        return keys
    return radix_sort(keys, spare, n, n_bits)


cdef inline void sort_in_place(uint64_t* keys, uint64_t* spare, Py_ssize_t n) noexcept nogil:
    if sort_keys(keys, spare, n, 32) != keys:
        memcpy(keys, spare, n * sizeof(uint64_t))


cdef inline uint32_t leading_bits(value_t value) noexcept nogil:
    """32 bits that sort as `value` does. Different doubles may share them."""
    cdef uint32_t bits
    if value_t is float:
        value += <float>0
        memcpy(&bits, &value, 4)
        return bits ^ ((0 - (bits >> 31)) | 0x80000000U)
    else:
        return ordered_bits(value) >> 32


cdef inline void sort_few_values(const double* values, uint64_t* keys, uint64_t* spare,
                                 Py_ssize_t n) noexcept nogil:
    """By as many leading bits as `rank_sort` takes, which leaves little to do by insertion."""
    cdef Py_ssize_t i, place
    for i in range(n):
        keys[i] = make_key(key_code(keys[i]) >> (INDEX_BITS + 1), key_index(keys[i]))
    rank_sort(keys, spare, n)
    for i in range(n):
        place = i
        while place > 0 and values[key_index(keys[place - 1])] > values[key_index(spare[i])]:
            keys[place] = keys[place - 1]
            place -= 1
        keys[place] = spare[i]


cdef Py_ssize_t sort_values(const value_t* values, Py_ssize_t n, uint64_t* keys,
                            uint64_t* spare) noexcept nogil:
    """Fill `keys` with the indices of the values that are not NaN, by value. Return how many.

    Doubles are sorted by their high half, and only those that tie there by the low half too.
    """
    cdef Py_ssize_t i, end, start = 0, n_known = 0
    cdef uint32_t index
    cdef bint differ
    for i in range(n):
        keys[n_known] = make_key(leading_bits(values[i]), i)
        n_known += values[i] == values[i]
    if value_t is double and n_known <= MAX_RANKED:
        sort_few_values(values, keys, spare, n_known)
        return n_known
    sort_in_place(keys, spare, n_known)
    if value_t is double:
        while start < n_known:
            end, differ = start + 1, False
            while end < n_known and key_code(keys[end]) == key_code(keys[start]):
                differ |= values[key_index(keys[end])] != values[key_index(keys[start])]
                end += 1
            if differ:
                for i in range(start, end):
                    index = key_index(keys[i])
                    keys[i] = make_key(<uint32_t>ordered_bits(values[index]), index)
                sort_in_place(keys + start, spare, end - start)
            start = end
    return n_known
