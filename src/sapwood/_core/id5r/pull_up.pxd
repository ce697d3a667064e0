from libc.stdint cimport uint32_t

from .node_counts cimport Choice, Workspace
from .working_tree cimport WorkNode, WorkingTree


cdef struct Piece:
    # The part of an old subtree whose rows take one branch of the new test.
    WorkNode* twig
    uint32_t key
    Py_ssize_t n_intact  # its rows that are still under a ledger


cdef struct Frame:
    # A twig whose children are being divided.
    WorkNode* twig
    Py_ssize_t n_done, first_piece


cdef class Puller:
    cdef WorkingTree twigs
    cdef Workspace workspace
    cdef Piece* pieces
    cdef Frame* frames
    cdef Py_ssize_t n_pieces, piece_capacity, n_frames, frame_capacity
    cdef int key_bits
    cdef readonly Py_ssize_t n_swaps, n_rows_kept

    cdef int pull_up(self, WorkNode* top, Choice test) except -1 nogil
