"""Pulls a test up to the top of a subtree, by transposing its levels (Utgoff 1989).

piece   the part of an old subtree whose rows take one branch of the new test.
intact  said of a row under a node that has kept its counts, so that it need not be counted again.
stray   one of a few rows that take another branch than the rest of their subtree.

From the bottom up, each node is divided into pieces. A leaf shares out its rows. A node whose rows
all go one way is a piece as it stands, with its counts. Any other swaps levels: its children's
pieces are regrouped under stale copies of it, one for each branch.

Two shortcuts keep this cheap. Strays are moved one by one, rather than breaking up the subtree
that they are in; that is how a threshold shifts. And a copy with little intact under it becomes a
leaf, since regrowing it is less work than swapping it again at every level below.
"""

from libc.stdint cimport int32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memmove

from ..util.memory cimport reserve
from ..util.sorting cimport bit_length, key_code, key_index, make_key, sort_keys
from .node_counts cimport NO_FEATURE, check_interrupt
from .row_store cimport NO_ROW, append_row, join_lists, values_of
from .working_tree cimport MIXED, key_for

cdef enum:
    STRAY_RATIO = 32  # rows are strays among this many times more
    INTACT_RATIO = 4  # a copy is kept if one in this many of its rows is intact


cdef int add_piece(Transposer self, WorkNode* node, uint32_t key,
                   Py_ssize_t n_intact) except -1 nogil:
    reserve(<void**>&self.pieces, &self.piece_capacity, self.n_pieces + 1, sizeof(Piece))
    self.pieces[self.n_pieces] = Piece(node, key, n_intact)
    self.n_pieces += 1
    return 0


cdef int add_frame(Transposer self, WorkNode* node) except -1 nogil:
    reserve(<void**>&self.frames, &self.frame_capacity, self.n_frames + 1, sizeof(Frame))
    self.frames[self.n_frames] = Frame(node, 0, self.n_pieces)
    self.n_frames += 1
    return 0


cdef int make_leaves(Transposer self, Py_ssize_t n, uint32_t old_key,
                     int32_t label) except -1 nogil:
    """Push a new leaf as a piece for each branch that `n` rows take.

    `workspace.buffers.keys` holds their (branch, row) pairs. Every leaf gets `old_key` and `label`.
    """
    cdef const uint64_t* keys = sort_keys(self.workspace.buffers.keys, self.workspace.buffers.spare,
                                          n, self.key_bits)
    cdef WorkNode* leaf = NULL
    cdef Py_ssize_t i
    for i in range(n):
        if i == 0 or key_code(keys[i]) != key_code(keys[i - 1]):
            leaf = self.tree.new_leaf(old_key)
            leaf.label = label
            add_piece(self, leaf, key_code(keys[i]), 0)
        leaf.first_row = append_row(self.workspace.store, leaf.first_row, key_index(keys[i]))
        leaf.n_rows += 1
    return 0


cdef Py_ssize_t count_strays(const uint32_t* keys, Py_ssize_t n, uint32_t* majority) noexcept nogil:
    """Leave in `majority` the key of over half the rows, and return the number of other rows.

    This is Boyer and Moore's vote. If no key has a majority, it picks any.
    """
    cdef Py_ssize_t i, votes = 0, n_strays = 0
    cdef uint32_t key = 0
    for i in range(n):
        key = key if votes else keys[i]
        votes += 1 if keys[i] == key else -1
    for i in range(n):
        n_strays += keys[i] != key
    majority[0] = key
    return n_strays


cdef int partition_whole(Transposer self, WorkNode* node, Py_ssize_t start) except -1 nogil:
    """Push the pieces of a node that need not swap levels, and return True; or else False.

    Its rows are in `workspace.rows` from `start`, and their new keys in `workspace.codes`. After
    True, the node is either a piece or freed. After False, nothing has changed.
    """
    cdef const int32_t* rows = self.workspace.rows + start
    cdef const uint32_t* keys = self.workspace.codes + start
    cdef Py_ssize_t i, n_intact, n_moved = 0, n = node.n_rows
    cdef int32_t copies
    cdef uint32_t majority
    cdef Py_ssize_t n_strays = count_strays(keys, n, &majority)
    check_interrupt(self.workspace, n)
    if n and (n_strays == 0 or (node.counts and n_strays * STRAY_RATIO <= n)):
        if n_strays:
            for i in range(n):
                if keys[i] != majority:
                    copies = self.workspace.store.entries[rows[i]].copies
                    self.tree.route_row(node, rows[i], -copies, -1)
                    self.workspace.buffers.keys[n_moved] = make_key(keys[i], rows[i])
                    n_moved += 1
        n_intact = node.n_rows if node.counts else 0
        add_piece(self, node, majority, n_intact)
        self.n_rows_kept += n_intact
        make_leaves(self, n_moved, node.key, MIXED)
        return True
    if n and node.test.feature != NO_FEATURE:
        return False
    for i in range(n):
        self.workspace.buffers.keys[i] = make_key(keys[i], rows[i])
    make_leaves(self, n, node.key, node.label)
    self.tree.collapse(node)
    self.tree.free_node(node)
    return True


cdef int merge_into(Transposer self, WorkNode* node, WorkNode* other) except -1 nogil:
    """Move all the rows of `other` into the subtree of `node`, and free `other`."""
    cdef int32_t row, following
    self.tree.collapse(other)
    if node.test.feature == NO_FEATURE:
        node.label = node.label if node.label == other.label else MIXED
        node.first_row = join_lists(self.workspace.store, node.first_row, other.first_row)
        node.n_rows += other.n_rows
    else:
        row = other.first_row
        for _ in range(other.n_rows):
            following = self.workspace.store.entries[row].next
            self.tree.route_row(node, row, self.workspace.store.entries[row].copies, 1)
            row = following
    self.tree.free_node(other)
    return 0


cdef int join_pieces(Transposer self, const WorkNode* old, Py_ssize_t first, const uint64_t* keys,
                     Py_ssize_t n) except -1 nogil:
    """Push one piece of `old` that is made of `n` of its children's, which take the same branch.

    `keys` holds their indices, counted from `first`. They become the children of a copy of `old`,
    or are merged into the largest of them if a shortcut applies.
    """
    cdef Piece piece, largest = self.pieces[first + key_index(keys[0])]
    cdef Py_ssize_t i, n_rows = 0, n_intact = 0
    for i in range(n):
        piece = self.pieces[first + key_index(keys[i])]
        n_rows += piece.node.n_rows
        n_intact += piece.n_intact
        if piece.node.n_rows > largest.node.n_rows:
            largest = piece
    cdef WorkNode* node = largest.node
    cdef bint merges = n == 1 or (node.counts and (n_rows - node.n_rows) * STRAY_RATIO <= n_rows)
    if not merges and n_intact * INTACT_RATIO < n_rows:
        self.tree.collapse(node)
        merges, n_intact = True, 0
    if not merges:
        node = self.tree.new_leaf(0)
        node.test, node.n_rows = old.test, n_rows
    for i in range(n):
        piece = self.pieces[first + key_index(keys[i])]
        if not merges:
            self.tree.add_child(node, piece.node)
        elif piece.node != node:
            merge_into(self, node, piece.node)
    node.key = old.key
    return add_piece(self, node, largest.key, n_intact)


cdef int swap_levels(Transposer self, const WorkNode* old, Py_ssize_t first) except -1 nogil:
    """Replace the pieces of a node's children, from `first` on, by the node's own."""
    cdef Py_ssize_t i, start = 0, n = self.n_pieces - first
    for i in range(n):
        self.workspace.buffers.keys[i] = make_key(self.pieces[first + i].key, i)
    cdef const uint64_t* keys = sort_keys(self.workspace.buffers.keys, self.workspace.buffers.spare,
                                          n, self.key_bits)
    for i in range(1, n + 1):
        if i == n or key_code(keys[i]) != key_code(keys[start]):
            join_pieces(self, old, first, keys + start, i - start)
            start = i
    self.n_pieces -= n
    memmove(self.pieces + first, self.pieces + first + n, (self.n_pieces - first) * sizeof(Piece))
    self.n_swaps += 1
    return 0


cdef class Transposer:
    def __cinit__(self, WorkingTree tree not None):
        self.tree, self.workspace = tree, tree.workspace

    def __dealloc__(self):
        free(self.pieces)
        free(self.frames)

    cdef int pull_up(self, WorkNode* top, NodeTest test) except -1 nogil:
        """Give `top` a new test, and a child for each branch that its rows take.

        The top keeps its counts, since it keeps its rows. Nodes below whose rows changed are left
        stale.
        """
        cdef Py_ssize_t i, start = 0, n = self.tree.list_rows(top, NULL)
        cdef uint32_t greatest = 0
        cdef uint64_t* keys = self.workspace.buffers.keys
        cdef Frame* frame
        cdef WorkNode* node
        for i in range(n):
            self.workspace.codes[i] = key_for(
                self.workspace.store, &test, values_of(self.workspace.store, self.workspace.rows[i])
            )
            greatest = max(greatest, self.workspace.codes[i])
        self.key_bits, self.n_pieces, self.n_frames = bit_length(greatest), 0, 0
        if top.test.feature != NO_FEATURE:
            add_frame(self, top)
        else:
            for i in range(n):
                keys[i] = make_key(self.workspace.codes[i], self.workspace.rows[i])
            make_leaves(self, n, 0, MIXED)
        while self.n_frames:
            frame = &self.frames[self.n_frames - 1]
            if frame.n_done == frame.node.n_children:
                swap_levels(self, frame.node, frame.first_piece)
                self.n_frames -= 1
                if frame.node != top:
                    self.tree.free_node(frame.node)
                continue
            node = frame.node.children[frame.n_done]
            frame.n_done += 1
            n = node.n_rows
            if partition_whole(self, node, start):
                start += n
            else:
                add_frame(self, node)
        top.test, top.n_children, top.first_row, top.label = test, 0, NO_ROW, MIXED
        for i in range(self.n_pieces):
            self.pieces[i].node.key = self.pieces[i].key
            self.tree.add_child(top, self.pieces[i].node)
        return 0
