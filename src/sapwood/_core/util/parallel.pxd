cdef class Stop:
    cdef volatile int requested  # set by any thread, and never cleared
