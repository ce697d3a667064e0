from libc.stdint cimport int32_t, uint32_t, uint64_t

from ..table.columns cimport Column
from ..util.memory cimport Scratch, weight_t


cdef struct Fill:
    # The search for one class's most common value, or for that of all classes.
    double known, sum, best  # weights: of the known rows, of those met, and of `code`'s
    uint32_t code            # the best so far, or the missing code


cdef struct Imputer:
    uint64_t* keys
    uint64_t* spare
    Fill* fills


cdef int make_imputer(Imputer* imputer, Py_ssize_t n_rows, Py_ssize_t n_classes,
                      Scratch scratch) except -1
cdef uint32_t impute_missing(Imputer* imputer, const Column* column, uint32_t* codes,
                             const int32_t* labels, const weight_t* weights, Py_ssize_t n,
                             Py_ssize_t n_classes, bint by_class) noexcept nogil
