from ..criteria.criterion cimport criterion_t
from ..read.feature_slice cimport FeatureSlice
from ..util.memory cimport weight_t
from .scan cimport Buffers, Scan


cdef void find_cut(criterion_t criterion, Scan* scan, const FeatureSlice* feature,
                   const weight_t* weights, Buffers* buffers, int strategy) noexcept nogil
