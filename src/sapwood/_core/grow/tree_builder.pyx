"""A tree while it is grown or pruned: nodes in any order, in arrays that can grow."""

from libc.stdint cimport uint8_t
from libc.stdlib cimport free
from libc.string cimport memcpy

import numpy as np

from ..tree.constants cimport LEAF, MULTIWAY, NO_BRANCH, SHARED
from ..util.memory cimport reserve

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

    cdef FlatTree finish(self, n_categories, Py_ssize_t n_classes):
        """The nodes under the root, breadth first: the same whatever order they were made in."""
        return FlatTree(*self.finish_arrays(), n_categories, n_classes)

    cdef tuple finish_arrays(self):
        nodes = np.empty(self.n_nodes, _tree.NODE)
        cdef uint8_t[::1] node_bytes = nodes.view(np.uint8)
        cdef int32_t[::1] members = np.empty(self.n_members, np.int32)
        cdef int32_t[::1] classes = np.empty(self.n_counts, np.int32)
        cdef double[::1] weights = np.empty(self.n_counts)
        cdef Node* out = <Node*>&node_bytes[0]
        cdef Node* node
        cdef Py_ssize_t k, i = 0, n_nodes = 1, n_members = 0, n_counts = 0
        with nogil:
            out[0] = self.nodes[0]
            while i < n_nodes:
                node = &out[i]
                i += 1
                if node.kind == LEAF:
                    for k in range(node.size):
                        classes[n_counts + k] = self.count_classes[node.start + k]
                        weights[n_counts + k] = self.count_weights[node.start + k]
                    node.child, node.start = 0, n_counts
                    n_counts += node.size
                    continue
                for k in range(node.size):
                    members[n_members + k] = self.members[node.start + k]
                memcpy(out + n_nodes, self.nodes + node.child, node.n_children * sizeof(Node))
                node.child, node.start = n_nodes, n_members
                n_nodes += node.n_children
                n_members += node.size
        return (trim(nodes, n_nodes), trim(members.base, n_members), trim(classes.base, n_counts),
                trim(weights.base, n_counts))


cdef trim(array, Py_ssize_t size):
    return array if size == len(array) else array[:size].copy()
