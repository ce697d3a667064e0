cdef class Stop:
    cdef volatile int requested
