from libc.stdint cimport int32_t

from ..util.sorting cimport last_up_to


cdef struct Clause:
    double least, most
    int32_t feature
    int32_t start, size  # its categories; none if all from `least` to `most` will do
    int32_t missing


cdef class Matcher:
    cdef readonly Py_ssize_t n_rules
    cdef Py_ssize_t n_clauses, n_features, longest
    cdef const Clause* clauses
    cdef const int32_t* members
    cdef const int32_t* parts      # the rules' clauses, end to end
    cdef const Py_ssize_t* starts  # of each rule in `parts`, and the end of the last
    cdef tuple arrays


cdef inline bint satisfies(const Clause* clause, const int32_t* members,
                           double value) noexcept nogil:
    if value != value:
        return clause.missing
    if clause.size == 0:
        return (clause.least <= value) & (value <= clause.most)
    members += clause.start
    return members[last_up_to(members, clause.size, <int32_t>value)] == value
