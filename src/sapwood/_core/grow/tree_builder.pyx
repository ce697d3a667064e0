"""A tree while it is grown or pruned: nodes in any order, in arrays that can grow."""

from libc.stdlib cimport free
from libc.string cimport memcpy

import numpy as np

from ..tree.constants cimport LEAF, MULTIWAY, NO_BRANCH, SHARED
from ..tree.flat_tree cimport Batch, next_nodes
from ..util.memory cimport address_of, prefetch, reserve

from ..tree import flat_tree as _tree


cdef int refuse_size() except -1 with gil:
    raise MemoryError("A tree is limited to 2^31 nodes, categories and counts")


cdef inline Py_ssize_t extend(void** block, Py_ssize_t* size, Py_ssize_t* room, Py_ssize_t n,
                              size_t item_size) except -1 nogil:
    if size[0] + n > INT32_MAX:
        refuse_size()
    reserve(block, room, size[0] + n + 1, item_size)
    size[0] += n
    return size[0] - n


cdef class TreeBuilder:
    """Node 0 is the root. Each `add_` method returns where its new entries start."""

    def __dealloc__(self):
        free(self.nodes)
        free(self.members)
        free(self.count_classes)
        free(self.count_weights)
        free(self.node_figures)

    cdef Py_ssize_t add_nodes(self, Py_ssize_t n) except -1 nogil:
        """The new nodes are empty leaves."""
        cdef Py_ssize_t first = extend(<void**>&self.nodes, &self.n_nodes, &self.node_capacity, n,
                                       sizeof(Node))
        memset(self.nodes + first, 0, n * sizeof(Node))
        return first

    cdef Py_ssize_t add_members(self, Py_ssize_t n) except -1 nogil:
        return extend(<void**>&self.members, &self.n_members, &self.member_capacity, n,
                      sizeof(int32_t))

    cdef Py_ssize_t add_counts(self, Py_ssize_t n) except -1 nogil:
        reserve(<void**>&self.count_weights, &self.weight_capacity, self.n_counts + n + 1,
                sizeof(double))
        return extend(<void**>&self.count_classes, &self.n_counts, &self.class_capacity, n,
                      sizeof(int32_t))

    cdef double* make_leaf(self, Py_ssize_t index, const int32_t* classes,
                           Py_ssize_t n) except NULL nogil:
        """Make a node a leaf of these classes. Return where their weights are to be written."""
        cdef Py_ssize_t i, start = self.add_counts(n)
        memset(self.nodes + index, 0, sizeof(Node))
        self.nodes[index].start, self.nodes[index].size = start, n
        for i in range(n):
            self.count_classes[start + i] = classes[i]
        return self.count_weights + start

    cdef int add_branches(self, Py_ssize_t index, const Part* parts, Py_ssize_t n,
                          int32_t missing) except -1 nogil:
        """Give a test a new child for each part. `missing` is as in its `SplitRule`."""
        cdef Py_ssize_t i, child = self.add_nodes(n)
        cdef Node* node = &self.nodes[index]
        node.child, node.n_children, node.missing = child, n, missing
        if node.kind == MULTIWAY:
            node.start, node.size = self.add_members(n), n
            node.missing = SHARED if missing == SHARED else NO_BRANCH
            for i in range(n):
                self.members[node.start + i] = parts[i].category
                if parts[i].category == missing:
                    node.missing = i
        return 0

    cdef Py_ssize_t append(self, const Node* nodes, Py_ssize_t n_nodes, const int32_t* members,
                           Py_ssize_t n_members, const int32_t* classes, const double* weights,
                           Py_ssize_t n_counts) except -1 nogil:
        cdef Py_ssize_t i, first = self.add_nodes(n_nodes)
        cdef Py_ssize_t first_member = self.add_members(n_members)
        cdef Py_ssize_t first_count = self.add_counts(n_counts)
        cdef Node* node
        for i in range(n_members):
            self.members[first_member + i] = members[i]
        for i in range(n_counts):
            self.count_classes[first_count + i] = classes[i]
            self.count_weights[first_count + i] = weights[i]
        for i in range(n_nodes):
            node = &self.nodes[first + i]
            node[0] = nodes[i]
            node.child += first
            node.start += first_count if node.kind == LEAF else first_member
        return first

    cdef int load(self, FlatTree tree) except -1:
        """Start from a copy of a finished tree."""
        self.append(tree.node, tree.n_nodes, tree.member, len(tree.members), tree.count_class,
                    tree.count_weight, len(tree.count_classes))
        return 0

    cdef Py_ssize_t graft(self, Py_ssize_t index, TreeBuilder subtree) except -1:
        """Put a subtree in a node's place. Return what was added to its nodes' numbers."""
        cdef Py_ssize_t first = self.append(
            subtree.nodes, subtree.n_nodes, subtree.members, subtree.n_members,
            subtree.count_classes, subtree.count_weights, subtree.n_counts,
        )
        self.nodes[index] = self.nodes[first]
        if self.n_figures:
            subtree.figures_of(0)  # so that its deferred nodes have space too
            memcpy(self.figures_of(first), subtree.node_figures,
                   subtree.n_nodes * self.n_figures * sizeof(double))
            memcpy(self.figures_of(index), subtree.node_figures, self.n_figures * sizeof(double))
        return first

    cdef double* figures_of(self, Py_ssize_t index) except NULL nogil:
        reserve(<void**>&self.node_figures, &self.figure_capacity, self.n_nodes * self.n_figures,
                sizeof(double))
        return self.node_figures + index * self.n_figures

    cdef object finish_figures(self):
        """A row of figures for each of the nodes that `finish` gives."""
        cdef Py_ssize_t[::1] order = np.zeros(self.n_nodes, np.intp)
        cdef Py_ssize_t k, i = 0, n = 1
        with nogil:
            while i < n:
                for k in range(self.nodes[order[i]].n_children):
                    order[n + k] = self.nodes[order[i]].child + k
                n += self.nodes[order[i]].n_children
                i += 1
        return np.asarray(<double[:self.n_nodes, :self.n_figures]>self.figures_of(0))[order[:n]]

    cdef void clear(self) noexcept nogil:
        """Start another tree in the same memory."""
        self.n_nodes = self.n_members = self.n_counts = 0

    cdef FlatTree finish(self, n_categories, Py_ssize_t n_classes):
        """The nodes under the root, breadth first: the same whatever order they were made in."""
        return FlatTree(*self.finish_arrays(False), n_categories, n_classes)

    cdef tuple finish_arrays(self, bint lends):
        """If it `lends` them, they are overwritten by the next call. That spares fresh pages."""
        sizes = self.n_nodes, self.n_members, self.n_counts, self.n_counts, self.n_nodes + 2
        arrays = self.lent if lends else None
        if arrays is None or any([len(array) < size for array, size in zip(arrays, sizes)]):
            types = _tree.NODE, np.int32, np.int32, np.float64, np.int32
            arrays = [np.empty(n + n // 8 * lends, dtype) for n, dtype in zip(sizes, types)]
            self.lent = arrays if lends else None
        cdef Node* out = <Node*>address_of(arrays[0])
        cdef int32_t* members = <int32_t*>address_of(arrays[1])
        cdef int32_t* classes = <int32_t*>address_of(arrays[2])
        cdef double* weights = <double*>address_of(arrays[3])
        cdef int32_t* order = <int32_t*>address_of(arrays[4])
        cdef Py_ssize_t n_nodes, n_members = 0, n_counts = 0
        with nogil:
            n_nodes = order_nodes(self.nodes, order, out, &self.depth)
            copy_entries(self, out, n_nodes, members, &n_members, classes, weights, &n_counts)
        sizes = n_nodes, n_members, n_counts, n_counts
        return tuple([
            array[:size] if lends or size == len(array) else array[:size].copy()
            for array, size in zip(arrays, sizes)
        ])


cdef Py_ssize_t order_nodes(const Node* nodes, int32_t* order, Node* out,
                            Py_ssize_t* depth) noexcept nogil:
    """Copy the nodes breadth first, and return their number. No branch asks which are leaves."""
    cdef const Node* node
    cdef Py_ssize_t k, i = 0, n = 1, level_end = 1
    order[0] = depth[0] = 0
    while i < n:
        if i == level_end:
            depth[0], level_end = depth[0] + 1, n
        node = &nodes[order[i]]
        prefetch(&nodes[order[min(i + 16, n - 1)]])
        order[n], order[n + 1] = node.child, node.child + 1
        for k in range(2, node.n_children):
            order[n + k] = node.child + k
        out[i] = node[0]
        out[i].child = n * (node.kind != LEAF)
        i, n = i + 1, n + node.n_children
    return n


cdef void copy_entries(TreeBuilder builder, Node* nodes, Py_ssize_t n_nodes, int32_t* members,
                       Py_ssize_t* n_members, int32_t* classes, double* weights,
                       Py_ssize_t* n_counts) noexcept nogil:
    """Copy the leaves' counts and the tests' categories in the nodes' order."""
    cdef Py_ssize_t i, k, member = 0, count = 0
    cdef Node* node
    cdef Batch batch
    batch.end = 0
    while next_nodes(nodes, n_nodes, &batch):
        for i in range(batch.n_leaves):
            prefetch(builder.count_classes + nodes[batch.leaves[i]].start)
            prefetch(builder.count_weights + nodes[batch.leaves[i]].start)
        for i in range(batch.n_leaves):
            node = &nodes[batch.leaves[i]]
            for k in range(node.size):
                classes[count + k] = builder.count_classes[node.start + k]
                weights[count + k] = builder.count_weights[node.start + k]
            node.start, count = count, count + node.size
        for i in range(batch.n_tests):
            node = &nodes[batch.tests[i]]
            for k in range(node.size):
                members[member + k] = builder.members[node.start + k]
            node.start, member = member, member + node.size
    n_members[0], n_counts[0] = member, count
