"""The table behind `quick_log2`."""

from libc.math cimport log2

cdef Anchor[1 << ANCHOR_BITS] ANCHORS


cdef void fill_anchors() noexcept nogil:
    cdef double middle
    cdef int i
    for i in range(1 << ANCHOR_BITS):
        middle = 1 + (i + 0.5) / (1 << ANCHOR_BITS)
        ANCHORS[i] = Anchor(middle, 1 / middle, log2(middle))


cdef const Anchor* anchors() noexcept nogil:
    return ANCHORS


def log2_of(double x):
    """For tests."""
    return quick_log2(ANCHORS, x)


fill_anchors()
