from ..criteria.criterion cimport criterion_t
from ..util.memory cimport weight_t
from .scan cimport Buffers, Sample, Scan

cdef enum:
    MOST_BUCKETS = 4096


cdef void find_cut(criterion_t criterion, Scan* scan, const Sample* sample,
                   const weight_t* weights, Buffers* buffers, int strategy) noexcept nogil
