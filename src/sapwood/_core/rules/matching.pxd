from libc.stdint cimport int32_t

from ..util.sorting cimport last_up_to


cdef struct Clause:
    double low, high     # both included
    int32_t feature
    int32_t start, size  # its categories in `members`; none if all from `low` to `high` will do
    int32_t missing      # whether a missing value satisfies it


cdef class Matcher:
    cdef readonly Py_ssize_t n_rules
    cdef Py_ssize_t n_clauses, n_features
    cdef Py_ssize_t max_length     # the clauses of the longest rule
    cdef const Clause* clauses
    cdef const int32_t* members    # ascending within a clause
    cdef const int32_t* parts      # the rules end to end, as indices into `clauses`
    cdef const Py_ssize_t* starts  # of each rule in `parts`, and the end of the last
    cdef tuple arrays              # owns what the pointers point to


cdef inline bint satisfies(const Clause* clause, const int32_t* members,
                           double value) noexcept nogil:
    if value != value:
        return clause.missing
    if clause.size == 0:
        return (clause.low <= value) & (value <= clause.high)
    members += clause.start
    return members[last_up_to(members, clause.size, <int32_t>value)] == value
