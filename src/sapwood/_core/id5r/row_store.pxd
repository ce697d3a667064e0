# The layout of the row store, and its lists of rows. row_store.pyx defines the terms.

from libc.stdint cimport int32_t

cdef enum:
    NO_ROW = -1  # an empty list, the end of a chain, or a row that was not found


cdef struct StoredRow:
    int32_t label
    int32_t copies          # how many times the row is held
    int32_t next, previous  # in the circular list of its leaf's rows
    int32_t next_in_bucket  # in its hash chain or, for a free entry, in the chain of those


cdef struct ColumnCounts:
    # What the rows hold in one column, counting every copy.
    Py_ssize_t n_known      # rows whose value is not missing
    int32_t* counts         # rows by category, in a nominal column
    Py_ssize_t capacity     # the length of `counts`, which exceeds every category held
    bint nominal
    bint is_ignored         # no node tests it, while it is nominal


cdef class RowStore:
    cdef readonly Py_ssize_t n_features
    cdef readonly Py_ssize_t total  # rows held, counting every copy
    cdef Py_ssize_t n_entries       # free ones included
    cdef Py_ssize_t entry_capacity, value_capacity
    cdef double* values             # n_features + 1 for each entry
    cdef StoredRow* entries
    cdef ColumnCounts* columns      # the features, and then the label
    cdef int32_t* buckets           # the first row of each hash chain
    cdef Py_ssize_t n_buckets       # a power of two
    cdef int32_t first_free
    cdef bint lost_value            # a category, a class or a column's last known value has gone

    cdef int prepare(self, double[:, ::1] rows, const unsigned char[::1] nominal,
                     bint adding) except -1
    cdef int32_t find(self, const double* values, bint adding) noexcept nogil
    cdef void count(self, int32_t row, int32_t change) noexcept nogil
    cdef void release(self, int32_t row) noexcept nogil


cdef inline double* values_of(RowStore store, Py_ssize_t row) noexcept nogil:
    return store.values + row * (store.n_features + 1)


cdef inline int32_t join_lists(RowStore store, int32_t one, int32_t other) noexcept nogil:
    """Splice two circular lists into one, and return a row of it. Either may be NO_ROW."""
    if one < 0 or other < 0:
        return max(one, other)
    cdef StoredRow* entries = store.entries
    cdef int32_t last = entries[one].previous, other_last = entries[other].previous
    entries[last].next, entries[other].previous = other, last
    entries[other_last].next, entries[one].previous = one, other_last
    return one


cdef inline int32_t append_row(RowStore store, int32_t first_row, int32_t row) noexcept nogil:
    """Add a row to a list, whatever its links were, and return a row of that list."""
    store.entries[row].next = store.entries[row].previous = row
    return join_lists(store, first_row, row)


cdef inline int32_t unlink_row(RowStore store, int32_t row) noexcept nogil:
    """Take a row out of its list. Return a row that remains, or NO_ROW."""
    cdef StoredRow* entries = store.entries
    entries[entries[row].previous].next = entries[row].next
    entries[entries[row].next].previous = entries[row].previous
    return NO_ROW if entries[row].next == row else entries[row].next


cdef int check_ranks(RowStore store, Py_ssize_t column, const int32_t[::1] ranks,
                     Py_ssize_t bound) except -1
