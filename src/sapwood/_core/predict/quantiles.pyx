"""Quantile forests (Meinshausen 2006): the training targets in each leaf, and their quantiles.

A "pool" is a leaf, or a small node whose leaves are taken together, and a "run" is its distinct
targets, ascending, with their weights. A query meets a run in each tree, or several where it is
shared or ends at an empty branch, and each tree's runs are scaled to weigh 1 in all. A quantile is
the least target at which their summed weight reaches its level.
"""

from libc.math cimport floor
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcmp, memcpy

import numpy as np

from ..util.bits cimport GOLDEN_GAMMA
from ..util.memory cimport Scratch, prefetch, reserve
from ..util.parallel cimport Stop
from ..util.random cimport next_word
from ..util.sorting cimport key_index, sort_values
from .descend cimport Branch, next_leaf, node_of
from .packed_tree cimport PackedNode, PackedTree
from .predictor cimport Ensemble, Walk, find_ends

cdef double LEVEL_TOLERANCE = 1e-12  # rounding must not keep a weight from reaching a level

cdef enum:
    # Sorting all the targets is quicker than a search for each level, up to this many targets for
    # each run and level.
    SORTED_PER_SEARCH = 3
    # A pivot is poor if it settles less than one in this many of the targets in question.
    POOR_PIVOT = 8


cdef struct Entry:
    double target
    double through  # the run's weight up to this entry, and with it


cdef struct TreeRuns:
    const int64_t* starts  # of each node's run, and then their end. Only a pool's is not empty.
    const Entry* entries
    const int32_t* pools   # for each node, the pool that it lies in, or else itself


cdef struct Run:
    const Entry* entries
    Py_ssize_t n
    double scale
    Py_ssize_t low, high, split  # in a search: what is still in question, and the pivot's end


def group_targets(const int32_t[::1] nodes not None, const double[::1] targets not None,
                  const double[::1] weights not None, Py_ssize_t n_nodes):
    """Each node's number of distinct targets; and node by node, those targets and their weights.

    The arguments have an entry for each row at a node, in order of rising target.
    """
    if not len(nodes) == len(targets) == len(weights):
        raise ValueError("the entries differ in length")
    cdef int64_t[::1] starts = np.r_[0, np.cumsum(np.bincount(nodes, minlength=n_nodes))]
    cdef int32_t[::1] sizes = np.zeros(len(starts) - 1, np.int32)
    cdef double[::1] values = np.empty(len(nodes)), sums = np.zeros(len(nodes))
    cdef Py_ssize_t i, place
    with nogil:
        for i in range(nodes.shape[0]):
            place = starts[nodes[i]] + sizes[nodes[i]]
            if sizes[nodes[i]] and values[place - 1] == targets[i]:
                sums[place - 1] += weights[i]
            elif weights[i] > 0:
                values[place], sums[place] = targets[i], weights[i]
                sizes[nodes[i]] += 1
    used = sums.base > 0
    return sizes.base, values.base[used], sums.base[used]


def thin_entries(const int32_t[::1] nodes not None, double[::1] weights not None,
                 const double[::1] steps not None, double[::1] reached not None):
    """Round the entries' weights to multiples of their node's step, unless that is 0.

    This is systematic sampling. `reached` is each node's weight so far, in steps, and goes on from
    one batch to the next. An entry gets a step for each whole number that it takes `reached` past,
    so the weight up to any entry is right to within one step, and most light entries get none.
    """
    if len(nodes) != len(weights) or len(steps) != len(reached) or (
            np.asarray(nodes).view(np.uint32).max(initial=0) >= len(steps)):
        raise ValueError("the entries do not fit the steps")
    cdef Py_ssize_t i, node
    cdef double before
    with nogil:
        for i in range(nodes.shape[0]):
            node = nodes[i]
            if steps[node] > 0:
                before = floor(reached[node])
                reached[node] += weights[i] / steps[node]
                weights[i] = (floor(reached[node]) - before) * steps[node]


cdef class KeptTargets:
    """A forest's runs, checked. Any number of threads may use it at once.

    For each tree, `kept` has each node's pool, the size of each node's run, and the runs' targets
    and weights.
    """

    cdef Ensemble ensemble
    cdef TreeRuns* trees
    cdef Scratch scratch

    def __cinit__(self, Ensemble ensemble not None, kept):
        self.ensemble, self.scratch = ensemble, Scratch()
        self.trees = <TreeRuns*>self.scratch.take(ensemble.n_trees, sizeof(TreeRuns))
        for t, (pools, sizes, targets, weights) in zip(range(ensemble.n_trees), kept, strict=True):
            self.add_tree(t, pools, np.asarray(sizes, np.int64), np.asarray(targets, float),
                          np.asarray(weights, float))

    cdef int add_tree(self, Py_ssize_t t, const int32_t[::1] given, const int64_t[::1] sizes,
                      const double[::1] targets, const double[::1] weights) except -1:
        cdef const PackedTree* tree = &self.ensemble.trees[t]
        cdef int64_t* starts = <int64_t*>self.scratch.take(tree.n_nodes + 1, sizeof(int64_t))
        cdef Entry* entries = <Entry*>self.scratch.take_unset(len(targets), sizeof(Entry))
        cdef int32_t* pools = <int32_t*>self.scratch.take_unset(tree.n_nodes, sizeof(int32_t))
        cdef Py_ssize_t i, k, n_targets = len(targets)
        cdef bint is_sound = len(weights) == n_targets and len(given) == len(sizes) == tree.n_nodes
        cdef double through
        with nogil:
            for i in range(tree.n_nodes):
                is_sound = (is_sound and 0 <= given[i] <= i
                            and 0 <= sizes[i] <= n_targets - starts[i]
                            and (tree.nodes[i].child != 0 or sizes[given[i]] > 0))
                if not is_sound:
                    break
                starts[i + 1], pools[i], through = starts[i] + sizes[i], given[i], 0
                for k in range(starts[i], starts[i + 1]):
                    through += weights[k]
                    entries[k] = Entry(targets[k], through)
                    is_sound &= (weights[k] > 0 and 1e-305 < through < 1e200
                                 and targets[k] - targets[k] == 0
                                 and (k == starts[i] or targets[k - 1] < targets[k]))
        if not is_sound or starts[tree.n_nodes] != n_targets:
            raise ValueError("the kept targets do not fit the leaves, or are out of range or order")
        self.trees[t] = TreeRuns(starts, entries, pools)
        return 0

    def fill(self, matrix, const double[::1] levels not None, double[:, ::1] out not None,
             const uint8_t[:, :] in_bag, Stop stop not None):
        """Write each row's quantiles at the ascending `levels`, or leave them if no tree votes.

        `in_bag` is None, or by tree and row whether the tree is to leave the row out.
        """
        cdef Ensemble ensemble = self.ensemble
        cdef Py_ssize_t t, i, n_rows = len(matrix), n_trees = ensemble.n_trees
        cdef Query query = Query()
        cdef Walk walk
        if not (0 < n_rows == out.shape[0] and 0 < levels.shape[0] == out.shape[1]) or (
                in_bag is not None and (in_bag.shape[0], in_bag.shape[1]) != (n_trees, n_rows)):
            raise ValueError("the output or in_bag does not fit the rows")
        _memory = ensemble.start_walk(matrix, &walk)  # keeps the walk's buffers alive
        cdef Scratch scratch = Scratch()
        cdef End* ends = <End*>scratch.take_unset(n_rows * n_trees, sizeof(End))
        cdef End* end
        cdef int32_t* table = <int32_t*>scratch.take(2 * n_rows, sizeof(int32_t))
        # Unless a row is shared or left out, its ends settle its quantiles.
        cdef bint may_repeat = in_bag is None
        cdef Py_ssize_t twin
        for t in range(n_trees):
            may_repeat &= ensemble.trees[t].forks == NULL
        walk.stop = &stop.requested
        with nogil:
            for t in range(n_trees):
                find_ends(ensemble.trees, t, t + 1, &walk)
                if stop.requested:
                    break
                for i in range(n_rows):
                    note_end(&ends[i * n_trees + t], &ensemble.trees[t], &self.trees[t],
                             walk.ends[i])
            for i in range(n_rows):
                if stop.requested:
                    break
                twin = first_twin(table, 2 * n_rows, ends, i, n_trees) if may_repeat else i
                if twin < i:
                    memcpy(&out[i, 0], &out[twin, 0], levels.shape[0] * sizeof(double))
                    continue
                query.n_runs = query.n_entries = query.n_trees = 0
                for t in range(n_trees):
                    end = &ends[i * n_trees + t]
                    if i + 1 < n_rows:
                        prefetch(end[n_trees].entries)
                    if in_bag is None or not in_bag[t, i]:
                        meet_tree(query, &ensemble.trees[t], &self.trees[t], end, &walk, i)
                if query.n_entries > SORTED_PER_SEARCH * query.n_runs * levels.shape[0]:
                    for t in range(levels.shape[0]):
                        out[i, t] = search_runs(query, levels[t])
                elif query.n_runs:
                    sort_runs(query, &levels[0], levels.shape[0], &out[i, 0])


cdef struct End:
    # The pool where a row ends in a tree, and its run; or, if there is none, where the row ends.
    const Entry* entries
    int32_t n, node


cdef inline void note_end(End* end, const PackedTree* tree, const TreeRuns* runs,
                          const PackedNode* node) noexcept nogil:
    cdef Py_ssize_t pool = runs.pools[node_of(tree, node)]
    end.entries, end.n = runs.entries + runs.starts[pool], runs.starts[pool + 1] - runs.starts[pool]
    end.node = pool if end.n else node - tree.nodes


cdef Py_ssize_t first_twin(int32_t* table, Py_ssize_t n_slots, const End* ends, Py_ssize_t row,
                           Py_ssize_t n_trees) noexcept nogil:
    """The first row with this row's ends. `table` hashes the rows so far, each plus one."""
    cdef uint64_t slot = 0
    cdef Py_ssize_t t
    for t in range(n_trees):
        slot = (slot + ends[row * n_trees + t].node) * GOLDEN_GAMMA
    slot = (slot >> 32) % n_slots
    while table[slot] and memcmp(ends + (table[slot] - 1) * n_trees, ends + row * n_trees,
                                 n_trees * sizeof(End)):
        slot = (slot + 1) % n_slots
    if not table[slot]:
        table[slot] = row + 1
    return table[slot] - 1


cdef class Query:
    """The runs that one row meets, and the buffers to sort them in."""

    cdef Run* runs
    cdef double* targets  # and after them their weights, and two sets of sort keys
    cdef Py_ssize_t n_runs, n_entries, n_trees, run_capacity, target_capacity

    def __dealloc__(self):
        free(self.runs)
        free(self.targets)


cdef inline double add_run(Query query, const Entry* entries, Py_ssize_t n) except -1 nogil:
    """Return its weight. Its scale is yet to be set."""
    reserve(<void**>&query.runs, &query.run_capacity, query.n_runs + 1, sizeof(Run))
    query.runs[query.n_runs].entries, query.runs[query.n_runs].n = entries, n
    query.n_runs += 1
    query.n_entries += n
    return entries[n - 1].through


cdef inline Py_ssize_t first_child_from(const PackedTree* tree, Py_ssize_t node) noexcept nogil:
    """Where the children of this node and all later ones begin."""
    while node < tree.n_nodes and not tree.nodes[node].child:
        node += 1
    return node + tree.nodes[node].child if node < tree.n_nodes else node


cdef int add_subtree(Query query, const PackedTree* tree, const TreeRuns* runs, Py_ssize_t low,
                     double share) except -1 nogil:
    """Add the runs at or under a node, to weigh `share` in all. Each level of them is a range."""
    cdef Py_ssize_t i, high = low + 1, first_run = query.n_runs
    cdef double weight = 0
    cdef bint has_tests = True
    while has_tests:
        has_tests = False
        for i in range(low, high):
            if runs.starts[i] < runs.starts[i + 1]:
                weight += add_run(query, runs.entries + runs.starts[i],
                                  runs.starts[i + 1] - runs.starts[i])
            elif runs.pools[i] == i:
                has_tests = True
        if has_tests:
            low, high = first_child_from(tree, low), first_child_from(tree, high)
    for i in range(first_run, query.n_runs):
        query.runs[i].scale = share / weight
    return 0


cdef inline int meet_tree(Query query, const PackedTree* tree, const TreeRuns* runs, const End* end,
                          Walk* walk, Py_ssize_t row) except -1 nogil:
    cdef Py_ssize_t pool, last_pool = -1, n_waiting = 1
    cdef double weight = 0
    cdef Branch leaf
    query.n_trees += 1
    if end.n:
        weight = add_run(query, end.entries, end.n)
        query.runs[query.n_runs - 1].scale = 1 / weight
        return 0
    walk.waiting[0] = Branch(tree.nodes + end.node, 1)
    while n_waiting:  # the leaves of one pool come one after another
        leaf = next_leaf(tree, &walk.tile, row, walk.waiting, &n_waiting)
        pool = runs.pools[node_of(tree, leaf.node)]
        if pool != last_pool and last_pool >= 0:
            add_subtree(query, tree, runs, last_pool, weight)
            weight = 0
        last_pool, weight = pool, weight + leaf.weight
    add_subtree(query, tree, runs, last_pool, weight)
    return 0


cdef inline double goal_of(Query query, double level) noexcept nogil:
    """The weight to reach. Only the greatest target reaches the level 1."""
    return (level - LEVEL_TOLERANCE if level < 1 else 2) * query.n_trees


cdef int sort_runs(Query query, const double* levels, Py_ssize_t n_levels,
                   double* out) except -1 nogil:
    cdef Py_ssize_t i, k, n = 0
    cdef const Run* run
    reserve(<void**>&query.targets, &query.target_capacity, 4 * query.n_entries + 2, sizeof(double))
    cdef double* targets = query.targets
    cdef double* weights = targets + query.n_entries
    cdef uint64_t* keys = <uint64_t*>(weights + query.n_entries)
    cdef double reached
    for i in range(query.n_runs):
        run, reached = &query.runs[i], 0
        for k in range(run.n):
            targets[n] = run.entries[k].target
            weights[n] = (run.entries[k].through - reached) * run.scale
            reached = run.entries[k].through
            n += 1
    sort_values(targets, n, keys, keys + n + 1)
    i, reached = 0, weights[key_index(keys[0])]
    for k in range(n_levels):
        while i + 1 < n and reached < goal_of(query, levels[k]):
            i += 1
            reached += weights[key_index(keys[i])]
        out[k] = targets[key_index(keys[i])]
    return 0


cdef inline Py_ssize_t end_of_pivot(const Run* run, double pivot) noexcept nogil:
    """Of a run with some places in question, the first above `pivot`, or else `run.high`."""
    cdef Py_ssize_t half, low = run.low, size = run.high - run.low
    while size > 1:
        half = size >> 1
        low += half & -<Py_ssize_t>(run.entries[low + half - 1].target <= pivot)
        size -= half
    return low + (run.entries[low].target <= pivot)


cdef inline double weight_before(const Run* run, Py_ssize_t place) noexcept nogil:
    return run.entries[max(place - 1, 0)].through * run.scale * (place > 0)


cdef double draw_target(const Run* runs, Py_ssize_t n_left, uint64_t* state) noexcept nogil:
    """Any of the `n_left` targets that are in question in the first runs, with equal chances."""
    cdef Py_ssize_t place = next_word(state) % <uint64_t>n_left
    while place >= runs.high - runs.low:
        place -= runs.high - runs.low
        runs += 1
    return runs.entries[runs.low + place].target


cdef double search_runs(Query query, double level) noexcept nogil:
    """Bisect all the runs at once, about the middle of the one with most left in question.

    That can be an extreme of them all time after time, as when equal runs lie end to end. So a poor
    pivot is followed by a random one. A run with nothing left is moved past the `n_open` others,
    and its weight is `settled`.
    """
    cdef double pivot, reached, settled = 0, goal = goal_of(query, level), found = 0
    cdef bint is_reached, is_found = False, was_poor = False
    cdef Py_ssize_t i, widest = 0, n_open = query.n_runs, n_left = query.n_entries, n_before
    cdef uint64_t state = 0
    cdef Run* runs = query.runs
    cdef Run* run
    for i in range(n_open):
        runs[i].low, runs[i].high = 0, runs[i].n
        widest = i if runs[i].n > runs[widest].n else widest
    while n_open:
        run, reached = &runs[widest], settled
        if was_poor:
            pivot = draw_target(runs, n_left, &state)
        else:
            pivot = run.entries[(run.low + run.high) // 2].target
        n_before, n_left = n_left, 0
        for i in range(n_open):
            runs[i].split = end_of_pivot(&runs[i], pivot)
            reached += weight_before(&runs[i], runs[i].split)
        is_reached, i, widest = reached >= goal, 0, 0
        if is_reached or not is_found:  # if none reaches the goal, the last tried is the greatest
            found, is_found = pivot, is_reached
        while i < n_open:
            run = &runs[i]
            if is_reached:
                run.high = run.split - ((run.split > run.low)
                                        & (run.entries[max(run.split - 1, 0)].target == pivot))
            else:
                run.low = run.split
            if run.low == run.high:
                settled += weight_before(run, run.low)
                n_open -= 1
                runs[i], runs[n_open] = runs[n_open], runs[i]
                continue
            widest = i if run.high - run.low > runs[widest].high - runs[widest].low else widest
            n_left += run.high - run.low
            i += 1
        was_poor = POOR_PIVOT * (n_before - n_left) < n_before
    return found
