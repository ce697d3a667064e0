# The two stacks of a pull-up. pull_up.pyx defines the terms.

from libc.stdint cimport uint32_t

from .node_counts cimport NodeTest, Workspace
from .working_tree cimport WorkingTree, WorkNode


cdef struct Piece:
    WorkNode* node       # its own key is still that of a branch of the old test above it
    uint32_t key         # the branch of the new test that its rows take
    Py_ssize_t n_intact


cdef struct Frame:
    # A node whose children are being divided into pieces.
    WorkNode* node
    Py_ssize_t n_done       # children
    Py_ssize_t first_piece  # where their pieces start on the stack


cdef class Transposer:
    cdef WorkingTree tree
    cdef Workspace workspace
    cdef Piece* pieces
    cdef Frame* frames
    cdef Py_ssize_t n_pieces, piece_capacity, n_frames, frame_capacity
    cdef int key_bits  # enough for the new test's greatest key
    # Running totals for the test suite: swaps of levels, and rows found intact.
    cdef readonly Py_ssize_t n_swaps, n_rows_kept

    cdef int pull_up(self, WorkNode* top, NodeTest test) except -1 nogil
