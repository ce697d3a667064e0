from libc.stdint cimport int32_t, uint8_t

from ..util.memory cimport Scratch
from .descend cimport Branch
from .packed_tree cimport PackedNode, PackedTree
from .tile cimport Source, Tile


cdef struct Walk:
    # What one call asks for, and its buffers.
    bint voting               # sum the trees' votes; otherwise report each tree's leaf
    bint hard                 # a tree votes for one class, not with its probabilities
    const uint8_t* in_bag     # by tree, a bit for each row that it is to leave out; or NULL
    Py_ssize_t bag_size       # the bytes of `in_bag` for one tree
    const volatile int* stop  # never NULL; once it is set, the results are void
    Py_ssize_t n_classes
    bint thresholds_only      # true of all the trees
    Tile tile
    const PackedNode** ends   # by tree and row; NULL where a tree is to leave the row out
    Py_ssize_t first_stride   # the steps that a new lane takes before it is first looked at
    Branch* waiting           # the stack of `next_leaf`
    double* mixture           # scratch for one tree's class probabilities
    int32_t* n_votes          # for each row, the trees that did not leave it out


cdef class Ensemble:
    cdef PackedTree* trees
    cdef readonly Py_ssize_t n_trees, tile_rows
    cdef readonly Py_ssize_t most_steps  # that one row can take, in all the trees
    cdef const int32_t[::1] n_categories
    cdef Py_ssize_t n_features, n_classes, max_open
    cdef bint thresholds_only, all_numeric
    cdef readonly tuple packed  # owns the memory that `trees` point to
    cdef Scratch scratch

    cdef int open_rows(self, matrix, Source* rows, Py_buffer* view) except -1
    cdef bint fits(self, const Source* rows, const Py_buffer* results) noexcept
    cdef void lay_out(self, Walk* walk, Py_ssize_t n_rows, void* block) noexcept nogil
    cdef bint walk_tiles(self, const Py_buffer* results, Py_ssize_t start, Py_ssize_t end,
                         Walk* walk, void** block) except -1 nogil
    cdef object start_walk(self, matrix, Walk* walk)


cdef void find_ends(const PackedTree* trees, Py_ssize_t first, Py_ssize_t last,
                    Walk* walk) noexcept nogil
cdef Py_ssize_t vote_of(const PackedTree* tree, const PackedNode* node, Py_ssize_t row,
                        Walk* walk) noexcept nogil
