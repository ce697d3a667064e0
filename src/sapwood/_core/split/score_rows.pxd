from libc.stdint cimport int32_t

from ..util.memory cimport weight_t
from .feature_search cimport NodeRows, SearchSpace
from .split_rule cimport Split


cdef bint score_rows(SearchSpace* space, const NodeRows* node, const weight_t* weights,
                     int32_t index, double to_beat, Split* split) noexcept nogil
