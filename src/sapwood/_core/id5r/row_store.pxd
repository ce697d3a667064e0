from libc.stdint cimport int32_t


cdef struct Held:
    int32_t label, copies
    int32_t next, previous  # in the ring of its leaf's rows
    int32_t next_alike      # with the same hash, or in the list of free slots


cdef struct ColumnCounts:
    # What the rows hold in one column.
    Py_ssize_t n_known
    int32_t* counts         # by category
    Py_ssize_t room
    bint nominal


cdef class Store:
    cdef readonly Py_ssize_t n_features, total
    cdef Py_ssize_t n_slots, held_capacity, value_capacity, n_buckets
    cdef double* values
    cdef Held* held
    cdef ColumnCounts* census
    cdef int32_t* buckets
    cdef int32_t first_free
    cdef bint lost_value    # a category, a class or a column's last known value has gone

    cdef int prepare(self, double[:, ::1] rows, const unsigned char[::1] nominal,
                     bint adding) except -1
    cdef int32_t find(self, const double* values, bint adding) noexcept nogil
    cdef void count(self, int32_t row, int32_t change) noexcept nogil
    cdef void release(self, int32_t row) noexcept nogil


cdef inline double* values_of(Store store, Py_ssize_t row) noexcept nogil:
    return store.values + row * (store.n_features + 1)


cdef inline int32_t join_rings(Store store, int32_t one, int32_t other) noexcept nogil:
    """A ring is known by any of its rows, and an empty one by -1."""
    if one < 0 or other < 0:
        return max(one, other)
    cdef Held* held = store.held
    cdef int32_t last = held[one].previous, other_last = held[other].previous
    held[last].next, held[other].previous = other, last
    held[other_last].next, held[one].previous = one, other_last
    return one


cdef inline int32_t enter_ring(Store store, int32_t ring, int32_t row) noexcept nogil:
    store.held[row].next = store.held[row].previous = row
    return join_rings(store, ring, row)


cdef inline int32_t leave_ring(Store store, int32_t row) noexcept nogil:
    cdef Held* held = store.held
    held[held[row].previous].next = held[row].next
    held[held[row].next].previous = held[row].previous
    return -1 if held[row].next == row else held[row].next


cdef int check_ranks(Store store, Py_ssize_t column, const int32_t[::1] ranks,
                     Py_ssize_t bound) except -1
