from ..util.memory cimport weight_t
from .nominal cimport Groups
from ..grow.partition cimport Test
from .scan cimport Sample


cdef double two_way_p(const Sample* sample, const weight_t* weights, const Groups* groups,
                      const Test* test, weight_t* left) noexcept nogil
cdef double many_way_p(const Sample* sample, const Groups* groups, Py_ssize_t joined,
                       weight_t unit) noexcept nogil
