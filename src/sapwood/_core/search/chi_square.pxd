from ..util.memory cimport weight_t
from .nominal cimport Groups
from ..grow.partition cimport SplitRule
from .scan cimport FeatureSlice


cdef double two_way_p(const FeatureSlice* sample, const weight_t* weights, const Groups* groups,
                      const SplitRule* rule, weight_t* left) noexcept nogil
cdef double many_way_p(const FeatureSlice* sample, const Groups* groups, Py_ssize_t joined,
                       weight_t unit) noexcept nogil
