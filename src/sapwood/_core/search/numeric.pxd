from ..criteria.criterion cimport criterion_t
from ..util.memory cimport weight_t
from .scan cimport Buffers, FeatureSlice, Scan

cdef enum:
    MAX_BUCKETS = 4096


cdef void find_cut(criterion_t criterion, Scan* scan, const FeatureSlice* sample,
                   const weight_t* weights, Buffers* buffers, int strategy) noexcept nogil
