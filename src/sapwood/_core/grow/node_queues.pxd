# Small nodes, waiting by size to be searched in batches. See split/batch.pyx.

from libc.stdint cimport uint8_t

from ..split.batch cimport MAX_BATCH_ROWS, SMALL_ROWS, SmallNode
from ..util.memory cimport Scratch

cdef enum:
    # The first two queues are of nodes that are known to be leaves.
    PURE_LEAVES = 0
    OTHER_LEAVES = 1
    FIRST_SEARCHED = 2
    MAX_QUEUES = 48


cdef struct NodeQueues:
    SmallNode* starts[MAX_QUEUES]
    SmallNode* ends[MAX_QUEUES]
    Py_ssize_t most_rows[MAX_QUEUES]      # of a node there
    Py_ssize_t n_queues
    Py_ssize_t n_rows                     # of the nodes that came from the frontier
    uint8_t queue_of[MAX_BATCH_ROWS + 1]  # by a node's rows


cdef inline int make_queues(NodeQueues* queues, Py_ssize_t fewest_rows, Py_ssize_t most_rows,
                            Py_ssize_t table_rows, Scratch scratch) except -1:
    """A node of under `fewest_rows` is a leaf. In a queue, sizes differ by at most a quarter."""
    cdef Py_ssize_t n, queue, last = 0, step = 1
    cdef Py_ssize_t room = min(<Py_ssize_t>SMALL_ROWS, table_rows)
    sizes = [room, 2 * room]  # a test of groups may have an empty branch
    for n in range(most_rows + 1):
        if n > last and n >= fewest_rows:
            while n > 8 * step:
                step *= 2
            last = (n + step - 1) // step * step
            queues.most_rows[len(sizes)] = last
            sizes.append(room // n)
        queues.queue_of[n] = len(sizes) - 1
    queues.n_queues = len(sizes)
    cdef SmallNode* start = <SmallNode*>scratch.take_unset(sum(sizes), sizeof(SmallNode))
    for queue in range(queues.n_queues):
        queues.starts[queue] = queues.ends[queue] = start
        start += <Py_ssize_t>sizes[queue]
    return 0


cdef inline void enqueue(NodeQueues* queues, Py_ssize_t queue, SmallNode node) noexcept nogil:
    queues.ends[queue][0] = node
    queues.ends[queue] += 1


cdef inline Py_ssize_t count_waiting(const NodeQueues* queues, Py_ssize_t queue) noexcept nogil:
    return queues.ends[queue] - queues.starts[queue]


cdef inline void clear_queues(NodeQueues* queues) noexcept nogil:
    cdef Py_ssize_t queue
    for queue in range(queues.n_queues):
        queues.ends[queue] = queues.starts[queue]
    queues.n_rows = 0
