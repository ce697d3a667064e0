from libc.stdint cimport int32_t, uint8_t, uint32_t

from ..util.memory cimport Scratch
from .descend cimport Branch
from .packed_tree cimport PackedNode, PackedTree
from .tile cimport Source, Tile


cdef struct RowList:
    int32_t* rows  # of the tile, ascending
    Py_ssize_t n


cdef struct Walk:
    # What one call asks for, and its buffers.
    bint voting               # sum the trees' votes; otherwise report each tree's leaf
    bint hard                 # a tree votes for one class, not with its probabilities
    bint settles              # a row leaves once its leading class cannot be caught
    const uint8_t* in_bag     # by tree, a bit for each row that it is to leave out; or NULL
    Py_ssize_t bag_size       # the bytes of `in_bag` for one tree
    const volatile int* stop  # never NULL; once it is set, the results are void
    bint thresholds_only      # true of all the trees
    Tile tile
    RowList walked            # the rows whose ends are wanted
    bint lists_by_tree        # they are each tree's out-of-bag rows
    Py_ssize_t first_stride   # the steps that a new lane takes before it is first looked at
    Py_ssize_t n_walks        # of a row down a tree, so far
    const PackedNode** ends   # by tree and row
    Branch* waiting           # the stack of `next_leaf`
    double* mixture           # scratch for one tree's class probabilities
    double** sums             # for each output, the votes by row and class
    int32_t* twins            # for each row, the one that is walked for it
    int32_t* n_votes          # for each row, the trees that did not leave it out
    RowList out_of_bag        # of the tree that is voting
    uint32_t* bounds          # of the leaves that its voters reach


cdef class Ensemble:
    cdef PackedTree* trees  # by output and tree
    cdef readonly Py_ssize_t n_trees, n_outputs, tile_rows
    cdef readonly Py_ssize_t most_steps  # that one row can take, in all the trees
    cdef const int32_t[::1] n_categories
    cdef Py_ssize_t n_classes  # of all the outputs together
    cdef Py_ssize_t n_features, max_open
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
