from libc.stdint cimport uint32_t

from .node_counts cimport Choice, Desk
from .working_tree cimport Twig, Twigs


cdef struct Piece:
    # The part of an old subtree whose rows take one branch of the new test.
    Twig* twig
    uint32_t key
    Py_ssize_t n_intact  # its rows that are still under a ledger


cdef struct Frame:
    # A twig whose children are being divided.
    Twig* twig
    Py_ssize_t n_done, first_piece


cdef class Puller:
    cdef Twigs twigs
    cdef Desk desk
    cdef Piece* pieces
    cdef Frame* frames
    cdef Py_ssize_t n_pieces, piece_room, n_frames, frame_room
    cdef int key_bits
    cdef readonly Py_ssize_t n_swaps, n_rows_kept

    cdef int pull_up(self, Twig* top, Choice test) except -1 nogil
