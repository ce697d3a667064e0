from ..read.feature_slice cimport FeatureSlice
from ..search.nominal cimport Groups
from ..util.memory cimport weight_t
from .split_rule cimport SplitRule


cdef double two_way_p(const FeatureSlice* feature, const weight_t* weights, const Groups* groups,
                      const SplitRule* rule, weight_t* left) noexcept nogil
cdef double many_way_p(const FeatureSlice* feature, const Groups* groups, Py_ssize_t joined,
                       weight_t unit) noexcept nogil
