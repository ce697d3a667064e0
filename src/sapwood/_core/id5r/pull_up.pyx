"""Pulls a test up to the top of a subtree (Utgoff 1989).

From the bottom up, each twig is divided into a piece for each branch of the new test. A leaf shares
out its rows. A twig whose rows all go one way is a piece as it stands, ledgers and all. Any other
swaps levels: its children's pieces are regrouped under stale copies of it, one for each branch.

Two shortcuts keep this cheap. A few stray rows are moved one by one, rather than breaking up the
subtree that they are in; that is how a threshold shifts. And a copy with little intact under it
becomes a leaf, since regrowing it is less work than swapping it again at every level below.
"""

from libc.stdint cimport int32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memmove

from .row_store cimport enter_ring, join_rings, values_of
from .node_counts cimport poll
from ..util.memory cimport reserve
from ..util.sorting cimport bit_length, key_code, key_index, make_key, sort_keys
from .working_tree cimport MIXED, key_for

cdef enum:
    STRAY_RATIO = 32  # rows are strays among this many times more
    INTACT_RATIO = 4  # a copy is kept if one in this many of its rows is intact


cdef int add_piece(Puller self, WorkNode* twig, uint32_t key, Py_ssize_t n_intact) except -1 nogil:
    reserve(<void**>&self.pieces, &self.piece_capacity, self.n_pieces + 1, sizeof(Piece))
    self.pieces[self.n_pieces] = Piece(twig, key, n_intact)
    self.n_pieces += 1
    return 0


cdef int add_frame(Puller self, WorkNode* twig) except -1 nogil:
    reserve(<void**>&self.frames, &self.frame_capacity, self.n_frames + 1, sizeof(Frame))
    self.frames[self.n_frames] = Frame(twig, 0, self.n_pieces)
    self.n_frames += 1
    return 0


cdef int share_out(Puller self, Py_ssize_t n, uint32_t old_key, int32_t label) except -1 nogil:
    """Make leaves of the workspace's first keys, which are (branch, row)."""
    cdef const uint64_t* keys = sort_keys(self.workspace.buffers.keys, self.workspace.buffers.spare, n,
                                          self.key_bits)
    cdef WorkNode* leaf = NULL
    cdef Py_ssize_t i
    for i in range(n):
        if i == 0 or key_code(keys[i]) != key_code(keys[i - 1]):
            leaf = self.twigs.new_leaf(old_key)
            leaf.label = label
            add_piece(self, leaf, key_code(keys[i]), 0)
        leaf.ring = enter_ring(self.workspace.store, leaf.ring, key_index(keys[i]))
        leaf.n_rows += 1
    return 0


cdef Py_ssize_t count_strays(const uint32_t* keys, Py_ssize_t n, uint32_t* usual) noexcept nogil:
    """Find the key that most rows have, if there is one, and count the other rows."""
    cdef Py_ssize_t i, lead = 0, n_strays = 0
    cdef uint32_t key = 0
    for i in range(n):
        key = key if lead else keys[i]
        lead += 1 if keys[i] == key else -1
    for i in range(n):
        n_strays += keys[i] != key
    usual[0] = key
    return n_strays


cdef int divide_whole(Puller self, WorkNode* twig, Py_ssize_t start) except -1 nogil:
    """Divide a twig whose rows lie on the workspace from `start`, unless it must swap. Say if it was."""
    cdef const int32_t* rows = self.workspace.rows + start
    cdef const uint32_t* keys = self.workspace.codes + start
    cdef Py_ssize_t i, n_loose = 0, n = twig.n_rows
    cdef uint32_t usual
    cdef Py_ssize_t n_strays = count_strays(keys, n, &usual)
    poll(self.workspace, n)
    if n and (n_strays == 0 or (twig.ledger and n_strays * STRAY_RATIO <= n)):
        for i in range(n if n_strays else 0):
            if keys[i] != usual:
                self.twigs.send(twig, rows[i], -self.workspace.store.held[rows[i]].copies, -1)
                self.workspace.buffers.keys[n_loose] = make_key(keys[i], rows[i])
                n_loose += 1
        add_piece(self, twig, usual, twig.n_rows if twig.ledger else 0)
        self.n_rows_kept += twig.n_rows if twig.ledger else 0
        share_out(self, n_loose, twig.key, MIXED)
        return True
    if n and twig.test.feature >= 0:
        return False
    for i in range(n):
        self.workspace.buffers.keys[i] = make_key(keys[i], rows[i])
    share_out(self, n, twig.key, twig.label)
    self.twigs.contract(twig)
    self.twigs.discard(twig)
    return True


cdef int absorb(Puller self, WorkNode* twig, WorkNode* other) except -1 nogil:
    """Move all of another subtree's rows into a twig."""
    cdef int32_t row, following
    self.twigs.contract(other)
    if twig.test.feature < 0:
        twig.label = twig.label if twig.label == other.label else MIXED
        twig.ring = join_rings(self.workspace.store, twig.ring, other.ring)
        twig.n_rows += other.n_rows
    else:
        row = other.ring
        for _ in range(other.n_rows):
            following = self.workspace.store.held[row].next
            self.twigs.send(twig, row, self.workspace.store.held[row].copies, 1)
            row = following
    self.twigs.discard(other)
    return 0


cdef int join(Puller self, const WorkNode* old, Py_ssize_t first, const uint64_t* keys,
              Py_ssize_t n) except -1 nogil:
    """Make one piece of those that `keys` lists, counted from `first`."""
    cdef Piece piece, largest = self.pieces[first + key_index(keys[0])]
    cdef Py_ssize_t i, n_rows = 0, n_intact = 0
    for i in range(n):
        piece = self.pieces[first + key_index(keys[i])]
        n_rows += piece.twig.n_rows
        n_intact += piece.n_intact
        if piece.twig.n_rows > largest.twig.n_rows:
            largest = piece
    cdef WorkNode* twig = largest.twig
    cdef bint absorbs = n == 1 or (twig.ledger and (n_rows - twig.n_rows) * STRAY_RATIO <= n_rows)
    if not absorbs and n_intact * INTACT_RATIO < n_rows:
        self.twigs.contract(twig)
        absorbs, n_intact = True, 0
    if not absorbs:
        twig = self.twigs.new_leaf(0)
        twig.test, twig.n_rows = old.test, n_rows
    for i in range(n):
        piece = self.pieces[first + key_index(keys[i])]
        if not absorbs:
            self.twigs.adopt(twig, piece.twig)
        elif piece.twig != twig:
            absorb(self, twig, piece.twig)
    twig.key = old.key
    return add_piece(self, twig, largest.key, n_intact)


cdef int swap_levels(Puller self, const WorkNode* old, Py_ssize_t first) except -1 nogil:
    """Replace the pieces of a twig's children, from `first` on, by its own."""
    cdef Py_ssize_t i, start = 0, n = self.n_pieces - first
    for i in range(n):
        self.workspace.buffers.keys[i] = make_key(self.pieces[first + i].key, i)
    cdef const uint64_t* keys = sort_keys(self.workspace.buffers.keys, self.workspace.buffers.spare, n,
                                          self.key_bits)
    for i in range(1, n + 1):
        if i == n or key_code(keys[i]) != key_code(keys[start]):
            join(self, old, first, keys + start, i - start)
            start = i
    self.n_pieces -= n
    memmove(self.pieces + first, self.pieces + first + n, (self.n_pieces - first) * sizeof(Piece))
    self.n_swaps += 1
    return 0


cdef class Puller:
    def __cinit__(self, WorkingTree twigs not None):
        self.twigs, self.workspace = twigs, twigs.workspace

    def __dealloc__(self):
        free(self.pieces)
        free(self.frames)

    cdef int pull_up(self, WorkNode* top, Choice test) except -1 nogil:
        """The top keeps its ledger, since it keeps its rows."""
        cdef Py_ssize_t i, start = 0, n = self.twigs.list_rows(top, NULL)
        cdef uint32_t greatest = 0
        cdef Frame* frame
        cdef WorkNode* twig
        for i in range(n):
            self.workspace.codes[i] = key_for(self.workspace.store, &test,
                                         values_of(self.workspace.store, self.workspace.rows[i]))
            greatest = max(greatest, self.workspace.codes[i])
        self.key_bits, self.n_pieces, self.n_frames = bit_length(greatest), 0, 0
        if top.test.feature >= 0:
            add_frame(self, top)
        else:
            for i in range(n):
                self.workspace.buffers.keys[i] = make_key(self.workspace.codes[i], self.workspace.rows[i])
            share_out(self, n, 0, MIXED)
        while self.n_frames:
            frame = &self.frames[self.n_frames - 1]
            if frame.n_done == frame.twig.n_children:
                swap_levels(self, frame.twig, frame.first_piece)
                self.n_frames -= 1
                if frame.twig != top:
                    self.twigs.discard(frame.twig)
                continue
            twig = frame.twig.children[frame.n_done]
            frame.n_done += 1
            n = twig.n_rows
            if divide_whole(self, twig, start):
                start += n
            else:
                add_frame(self, twig)
        top.test, top.n_children, top.ring, top.label = test, 0, -1, MIXED
        for i in range(self.n_pieces):
            self.pieces[i].twig.key = self.pieces[i].key
            self.twigs.adopt(top, self.pieces[i].twig)
        return 0
