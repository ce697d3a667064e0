from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from ..util.memory cimport Scratch
from .packed_tree cimport PackedTree, PackedNode
from .descend cimport Branch


cdef struct Walk:
    # What one call asks for, and its buffers.
    bint voting, hard
    const uint8_t* in_bag
    Py_ssize_t bag_size
    const volatile int* stop
    Py_ssize_t first_row, n_rows, n_features, n_classes
    bint thresholds_only
    uint64_t* tile     # the rows as keys
    const PackedNode** ends  # by tree and row; NULL where a tree is to leave the row out
    Branch* waiting
    double* mixture
    int32_t* n_votes


cdef struct Source:
    # The rows of one call: a dense matrix, or else the three arrays of a CSR one.
    Py_buffer cells
    const int32_t* features
    const int64_t* starts
    Py_ssize_t n_rows


cdef class Ensemble:
    cdef PackedTree* trees
    cdef readonly Py_ssize_t n_trees, tile_rows
    cdef const int32_t[::1] n_categories
    cdef Py_ssize_t n_features, n_classes, max_open
    cdef bint thresholds_only
    cdef readonly tuple packed
    cdef Scratch scratch

    cdef int open_rows(self, matrix, Source* rows) except -1
    cdef bint fits(self, const Source* rows, const Py_buffer* results) noexcept
    cdef void lay_out(self, Walk* walk, Py_ssize_t n_rows, void* block) noexcept nogil
    cdef bint walk_tiles(self, const Source* rows, const Py_buffer* results, Py_ssize_t start,
                         Py_ssize_t end, Walk* walk, void** block) except -1 nogil
    cdef Scratch start_walk(self, matrix, Walk* walk)


cdef void find_ends(const PackedTree* trees, Py_ssize_t first, Py_ssize_t last,
                    Walk* walk) noexcept nogil
cdef Py_ssize_t vote_of(const PackedTree* tree, const PackedNode* step, const uint64_t* row,
                        Walk* walk) noexcept nogil
