from libc.stdint cimport int32_t

from ..util.memory cimport weight_t
from .feature_search cimport NodeRows, SearchSpace
from .split_rule cimport Split


cdef inline bint is_constrained(const SearchSpace* space, int32_t feature) noexcept nogil:
    return space.directions != NULL and space.directions[feature] != 0


cdef bint score_rows(SearchSpace* space, const NodeRows* node, const weight_t* weights,
                     int32_t index, double to_beat, Split* split) noexcept nogil
