# The splits that wait their turn in best-first growth: a binary heap, the largest gain on top.

from ..tree.flat_tree cimport Node


cdef struct PendingSplit:
    double gain
    Py_ssize_t node, first_open  # its children are adjacent in the frontier
    Node rule


cdef inline bint precedes(const PendingSplit* one, const PendingSplit* other) noexcept nogil:
    return one.gain > other.gain or (one.gain == other.gain and one.node < other.node)


cdef inline void push_split(PendingSplit* heap, Py_ssize_t n, PendingSplit offer) noexcept nogil:
    while n and precedes(&offer, &heap[(n - 1) // 2]):
        heap[n] = heap[(n - 1) // 2]
        n = (n - 1) // 2
    heap[n] = offer


cdef inline PendingSplit pop_split(PendingSplit* heap, Py_ssize_t n) noexcept nogil:
    cdef PendingSplit top = heap[0], last = heap[n - 1]
    cdef Py_ssize_t place = 0, child = 1
    while child < n - 1:
        child += child + 1 < n - 1 and precedes(&heap[child + 1], &heap[child])
        if not precedes(&heap[child], &last):
            break
        heap[place] = heap[child]
        place, child = child, 2 * child + 1
    heap[place] = last
    return top
