# SplitMix64 (Steele, Lea and Flood 2014): a stream is one word, so every node can have its own.

from libc.stdint cimport uint32_t, uint64_t

from .bits cimport GOLDEN_GAMMA

cdef extern from *:
    const uint64_t STREAM_STEP "0xD1B54A32D192ED03ULL"  # between the seeds of substreams

cdef extern from "portable.h":
    uint64_t high_product "HIGH_PRODUCT" (uint64_t a, uint32_t b) noexcept nogil


cdef inline uint64_t next_word(uint64_t* state) noexcept nogil:
    """Advance the stream, and return 64 random bits. The shifts and factors are SplitMix64's."""
    state[0] += GOLDEN_GAMMA
    cdef uint64_t word = state[0]
    word = (word ^ (word >> 30)) * 0xBF58476D1CE4E5B9ULL
    word = (word ^ (word >> 27)) * 0x94D049BB133111EBULL
    return word ^ (word >> 31)


cdef inline uint64_t substream(uint64_t seed, uint64_t index) noexcept nogil:
    """The seed of an independent stream, such as that of a forest's tree or a node's child."""
    cdef uint64_t state = seed ^ ((index + 1) * STREAM_STEP)
    return next_word(&state)


cdef inline uint32_t next_below(uint64_t* state, uint32_t bound) noexcept nogil:
    """An integer in [0, bound), uniform to within bound / 2^64."""
    cdef uint64_t word = next_word(state)
    return high_product(word, bound)


cdef inline double next_fraction(uint64_t* state) noexcept nogil:
    """A uniform multiple of 2^-53 in [0, 1)."""
    return (next_word(state) >> 11) * (1.0 / 9007199254740992.0)
