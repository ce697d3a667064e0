"""Numbers the distinct values of a column of Python objects."""

from cpython.object cimport PyObject
from libc.string cimport memset

import numpy as np

from ..util.bits cimport GOLDEN_GAMMA

cdef enum:
    SLOT_BITS = 10


cdef struct Recent:
    # A slot in a cache of 2^SLOT_BITS objects, which is looked up by address.
    PyObject* item
    Py_ssize_t number


def number_objects(list items not None):
    """Each item's number in order of first sight, and the distinct items in that order.

    A column of text is mostly the same few objects over again, and those are known by address.
    """
    cdef Py_ssize_t[::1] numbers = np.empty(len(items), np.intp)
    cdef Recent[1 << SLOT_BITS] recent
    cdef Recent* slot
    cdef dict seen = {}
    cdef Py_ssize_t i
    memset(recent, 0, sizeof(recent))
    for i in range(numbers.shape[0]):
        item = items[i]
        slot = &recent[(<size_t><PyObject*>item * GOLDEN_GAMMA) >> (64 - SLOT_BITS)]
        if slot.item != <PyObject*>item:
            slot[0] = Recent(<PyObject*>item, seen.setdefault(item, len(seen)))
        numbers[i] = slot.number
    return numbers.base, list(seen)
