# The order in which a node draws its features: Fisher and Yates's shuffle, a step at a time. It
# follows from the node's seed alone.

from libc.stdint cimport int32_t, uint64_t

from ..util.memory cimport Scratch
from ..util.random cimport high_product

cdef extern from *:
    # Knuth's linear congruential generator. Its high bits are good for the few draws of one seed.
    const uint64_t MULTIPLIER "6364136223846793005ULL"
    const uint64_t INCREMENT "1442695040888963407ULL"


cdef struct Shuffle:
    int32_t* order  # starts with the features drawn so far; the identity between nodes
    int32_t* swaps  # the places in it that the draws have changed
    Py_ssize_t n_features, n_drawn
    bint is_random  # otherwise the features come in order
    uint64_t state


cdef inline int make_shuffle(Shuffle* shuffle, Py_ssize_t n_features, bint is_random,
                             Scratch scratch) except -1:
    cdef Py_ssize_t j
    shuffle.order = <int32_t*>scratch.take(n_features, sizeof(int32_t))
    shuffle.swaps = <int32_t*>scratch.take(n_features, sizeof(int32_t))
    shuffle.n_features, shuffle.is_random = n_features, is_random
    for j in range(n_features):
        shuffle.order[j] = j
    return 0


cdef inline Shuffle start_shuffle(Shuffle shuffle, uint64_t seed) noexcept nogil:
    shuffle.n_drawn, shuffle.state = 0, seed
    return shuffle


cdef inline int32_t next_feature(Shuffle* shuffle) noexcept nogil:
    cdef Py_ssize_t first = shuffle.n_drawn, place = first
    shuffle.n_drawn += 1
    if not shuffle.is_random:
        return shuffle.order[first]
    shuffle.state = shuffle.state * MULTIPLIER + INCREMENT
    place += high_product(shuffle.state, shuffle.n_features - first)
    cdef int32_t feature = shuffle.order[place]
    shuffle.order[place], shuffle.swaps[first] = shuffle.order[first], place
    shuffle.order[first] = feature
    return feature


cdef inline void undo_shuffle(const Shuffle* shuffle) noexcept nogil:
    cdef Py_ssize_t i
    if shuffle.is_random:
        for i in range(shuffle.n_drawn):
            shuffle.order[i], shuffle.order[shuffle.swaps[i]] = i, shuffle.swaps[i]
