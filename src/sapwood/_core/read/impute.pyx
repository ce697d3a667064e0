"""Fills a node's missing values with its heaviest category, or its lower weighted median."""

from ..criteria.tolerances cimport TIE
from ..util.sorting cimport bit_length, key_code, key_index, make_key, sort_keys


cdef int make_imputer(Imputer* imputer, Py_ssize_t n_rows, Py_ssize_t n_classes,
                      Scratch scratch) except -1:
    imputer.keys = <uint64_t*>scratch.take(n_rows + 1, sizeof(uint64_t))
    imputer.spare = <uint64_t*>scratch.take(n_rows + 1, sizeof(uint64_t))
    imputer.fills = <Fill*>scratch.take(n_classes + 1, sizeof(Fill))
    return 0


cdef inline void consider(Fill* fill, const Column* column, uint32_t code) noexcept nogil:
    """Look at a value whose rows have all been added to `sum`."""
    cdef bint first = fill.code == column.n_values
    if column.nominal:
        if first or fill.sum > fill.best + TIE * fill.known:
            fill.code, fill.best = code, fill.sum
        fill.sum = 0
    elif first and 2 * fill.sum >= fill.known * (1 - TIE):
        fill.code = code


cdef uint32_t impute_missing(Imputer* imputer, const Column* column, uint32_t* codes,
                             const int32_t* labels, const weight_t* weights, Py_ssize_t n,
                             Py_ssize_t n_classes, bint by_class) noexcept nogil:
    """Replace the missing codes. Return the fill that ignores the class.

    That one also serves a class with no known value. If none is known at all, nothing changes.
    """
    cdef Fill* fills = imputer.fills
    cdef Fill* blind = fills + n_classes
    cdef uint64_t* keys = imputer.keys
    cdef uint32_t code, index, missing = column.n_values
    cdef Py_ssize_t i, end, start = 0, n_known = 0
    cdef double weight
    for i in range(n_classes + 1):
        fills[i] = Fill(0, 0, 0, missing)
    for i in range(n):
        keys[n_known] = make_key(codes[i], i)
        n_known += codes[i] != missing
        weight = weights[i] * (codes[i] != missing)
        blind.known += weight
        fills[labels[i]].known += weight
    keys = sort_keys(keys, imputer.spare, n_known, bit_length(missing))
    while start < n_known:
        code, end = key_code(keys[start]), start
        while end < n_known and key_code(keys[end]) == code:
            index = key_index(keys[end])
            blind.sum += weights[index]
            fills[labels[index]].sum += weights[index]
            end += 1
        consider(blind, column, code)
        if by_class:
            for i in range(start, end):
                consider(&fills[labels[key_index(keys[i])]], column, code)
        start = end
    for i in range(n_classes):
        if fills[i].code == missing:
            fills[i].code = blind.code
    for i in range(n):
        code = fills[labels[i]].code
        codes[i] = code if codes[i] == missing else codes[i]
    return blind.code
