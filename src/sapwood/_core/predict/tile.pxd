# Rows as the traversal reads them: 32-bit keys, a block of rows at a time.
#
# A key is 0 for a missing value, one more than a category's index, or else the place among all
# float32s of the least one that is not below the number. Feature j's key is in slot j + 1 of its
# row. Slot 0, which leaves read, is always 0.

from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.string cimport memcpy

from ..util.sorting cimport value_t

cdef enum:
    SIGN_SHIFT = 31
    MAGNITUDE = 0x7FFFFFFF  # the bits of a float32 but its sign


cdef struct Source:
    # The rows of one call: a dense matrix, or else the three arrays of a CSR one.
    const char* cells        # the matrix, or CSR's `data`
    Py_ssize_t item_size, row_stride, column_stride  # in bytes
    const int32_t* features  # CSR's `indices`, ascending in each row
    const int64_t* starts    # CSR's `indptr`; NULL if dense
    Py_ssize_t n_rows, n_features
    const int32_t* n_categories  # by feature, -1 where numeric; NULL if all are


cdef struct Tile:
    Source source
    uint32_t* keys  # row after row
    Py_ssize_t first_row, n_rows
    Py_ssize_t width  # the slots in a row
    bint is_exact     # no number was rounded
    bint is_complete  # no value is missing
    # Unless `shuffled_slot` is 0, its keys were moved: row i has the key of `shuffled_rows[i]`.
    Py_ssize_t shuffled_slot
    const Py_ssize_t* shuffled_rows


cdef inline uint32_t float_place(float number) noexcept nogil:
    """An integer that sorts as `number` does, and is one more for the next float32."""
    cdef uint32_t bits
    memcpy(&bits, &number, 4)
    cdef uint32_t negative = 0 - (bits >> SIGN_SHIFT)
    return ((bits & MAGNITUDE) ^ negative) - negative + 0x80000000U


cdef inline uint32_t number_key(value_t number) noexcept nogil:
    cdef float near = <float>number
    return (float_place(near) + (near < number)) & (<uint32_t>(near != near) - 1)


cdef inline uint32_t last_key_up_to(double cut) noexcept nogil:
    """No number with this key or a lower one exceeds `cut`. Some with the next key may not."""
    cdef float near = <float>cut
    return float_place(near) - (near > cut)


cdef int open_source(Source* source, matrix, Py_buffer* view) except -1
cdef bint read_tile(Tile* tile, Py_ssize_t first_row, Py_ssize_t n_rows) noexcept nogil
cdef void find_twins(const Tile* tile, int32_t* twins, int32_t* table) noexcept nogil
cdef double number_at(const Tile* tile, const uint32_t* key) noexcept nogil
