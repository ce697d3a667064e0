"""The best test of one nominal feature: a branch for each category, or two sets of them.

Both work on the categories present at the node, each with only the classes that it holds, so
the work follows the node's rows however many categories and classes are declared.
"""

from libc.math cimport INFINITY
from libc.stdint cimport uint32_t, uint8_t

from ..criteria.class_counts cimport list_labels, sort_labels
from ..criteria.criterion cimport CLASSIFICATION, REGRESSION, impurity, term
from ..criteria.sweep cimport Sides, move_left, sides_cost, sides_of
from ..criteria.tolerances cimport J48_EPSILON
from ..read.feature_slice cimport add_row
from ..util.sorting cimport key_code, key_index, sort_values
from .scan cimport AUTO, SORT, admits, count_bins, offer, sort_slice, start_left


cdef void groups_from_table(const FeatureSlice* feature, const weight_t* table,
                            const uint32_t* bin_rows, Groups* groups) noexcept nogil:
    cdef weight_t* cell_weight = <weight_t*>groups.cell_weight
    cdef int32_t* cell_label = groups.cell_label
    cdef Py_ssize_t b, c, start, n_cells = 0, n_groups = 0, n_classes = feature.n_classes
    cdef weight_t weight, count
    for b in range(feature.high - feature.low + 1):
        start, weight = n_cells, 0
        for c in range(n_classes):
            count = table[b * n_classes + c]
            cell_label[n_cells], cell_weight[n_cells] = c, count
            n_cells += count > 0
            weight += count
        groups.group[n_groups] = Group(feature.low + b, bin_rows[b], start, weight)
        n_groups += n_cells > start
    groups.n = n_groups
    groups.group[n_groups].start = n_cells


cdef void groups_from_keys(const FeatureSlice* feature, const weight_t* weights,
                           const uint64_t* keys, weight_t* counts, Groups* groups) noexcept nogil:
    cdef weight_t* cell_weight = <weight_t*>groups.cell_weight
    cdef int32_t* cell_label = groups.cell_label
    cdef Py_ssize_t cell, first, start, i = 0, n_cells = 0
    cdef uint32_t code, index
    cdef weight_t weight
    for cell in range(feature.n_classes):
        counts[cell] = 0
    groups.n = 0
    while i < feature.n:
        code, first, start, weight = key_code(keys[i]), i, n_cells, 0
        while i < feature.n and key_code(keys[i]) == code:
            index = key_index(keys[i])
            cell_label[n_cells] = feature.labels[index]
            n_cells += feature.task == CLASSIFICATION and counts[feature.labels[index]] == 0
            add_row(counts, feature, weights, index)
            i += 1
        if feature.task == REGRESSION:
            n_cells = start + list_labels(cell_label + start, counts, 2)
        # In class order, as from a table, so that real weights add up to the very same number.
        sort_labels(cell_label + start, n_cells - start, counts, feature.n_classes)
        for cell in range(start, n_cells):
            cell_weight[cell] = counts[cell_label[cell]]
            counts[cell_label[cell]] = 0
            weight += cell_weight[cell]
        groups.group[groups.n] = Group(feature.low + code, i - first, start, weight)
        groups.n += 1
    groups.group[groups.n].start = n_cells


cdef void make_groups(const Scan* scan, const FeatureSlice* feature, const weight_t* weights,
                      Buffers* buffers, Groups* groups, int strategy) noexcept nogil:
    cdef Py_ssize_t n_cells = (<Py_ssize_t>(feature.high - feature.low) + 1) * feature.n_classes
    if feature.table != NULL:
        groups_from_table(feature, <const weight_t*>feature.table, buffers.bin_rows, groups)
    elif n_cells <= buffers.table_size and (
            n_cells <= 8 * feature.n + 16 if strategy == AUTO else strategy != SORT):
        count_bins(scan, feature, weights, 0, buffers)
        groups_from_table(feature, <const weight_t*>buffers.table, buffers.bin_rows, groups)
    else:
        groups_from_keys(feature, weights, sort_slice(feature, buffers), <weight_t*>buffers.left,
                         groups)


cdef inline double group_impurity(criterion_t criterion, const Groups* groups, Py_ssize_t g,
                                  const weight_t* cell_weight) noexcept nogil:
    cdef const Group* group = &groups.group[g]
    cdef weight_t total = 0
    cdef double terms = 0
    cdef Py_ssize_t cell
    for cell in range(group.start, group[1].start):
        total += cell_weight[cell]
        terms += term(criterion, groups.cell_label[cell], cell_weight[cell])
    return impurity(criterion, total, terms)


cdef void score_multiway(criterion_t criterion, Scan* scan, const FeatureSlice* feature,
                         Groups* groups, weight_t* counts) noexcept nogil:
    """Offer the split with a branch for each group.

    Its place is the group that missing values join: the one where they cost least, or the
    heaviest if there are none. Their weight is added to that group's.
    """
    cdef const weight_t* cell_weight = <const weight_t*>groups.cell_weight
    cdef Py_ssize_t g, cell, slot, n_small = 0, n_heavy = 0, small = 0
    cdef Py_ssize_t joined = heaviest_group(scan, groups)
    cdef double cost = 0, extra, least = INFINITY, terms
    cdef Group* group = groups.group
    cdef weight_t count
    for g in range(groups.n):
        cost += group_impurity(criterion, groups, g, cell_weight)
        n_heavy += scan.min_weight - group[g].weight < J48_EPSILON
        if is_small(scan, group[g].n_rows, group[g].weight):
            n_small += 1
            small = g
    if n_heavy < 2 or n_small > (feature.n_missing > 0):
        return
    cdef Sides missing
    if feature.n_missing:
        scan.missing_left = True
        start_left(scan, feature, counts)
        missing = sides_of(criterion, counts, counts, feature.n_classes)
        if n_small and is_small(scan, group[small].n_rows + feature.n_missing,
                                group[small].weight + missing.left):
            return
        for g in range(small, small + 1 if n_small else groups.n):
            terms = missing.left_terms
            for cell in range(group[g].start, group[g + 1].start):
                slot = groups.cell_label[cell]
                count = counts[slot]
                terms += (term(criterion, slot, <weight_t>(count + cell_weight[cell]))
                          - term(criterion, slot, count))
            extra = (impurity(criterion, <weight_t>(missing.left + group[g].weight), terms)
                     - group_impurity(criterion, groups, g, cell_weight))
            if extra < least - scan.slack:
                least, joined = extra, g
        cost += least
        group[joined].weight += missing.left
    if cost < scan.limit:
        offer(scan, cost, joined, 0)


cdef void order_groups(Groups* groups, const weight_t* cell_weight, int32_t label,
                       Buffers* buffers) noexcept nogil:
    """Leave in the keys the groups by rising share of one class, and then by category."""
    cdef const Group* group = groups.group
    cdef Py_ssize_t g, cell
    cdef weight_t count
    for g in range(groups.n):
        count = 0
        for cell in range(group[g].start, group[g + 1].start):
            count += cell_weight[cell] * (groups.cell_label[cell] == label)
        groups.sort_ratios[g] = count / group[g].weight
    sort_values(groups.sort_ratios, groups.n, buffers.keys, buffers.spare)


cdef void list_members(Groups* groups, Py_ssize_t n_left, bint lists_left,
                       Buffers* buffers) noexcept nogil:
    """List one side of a cut of the keys. A category that the node never saw takes the other."""
    cdef uint8_t* listed = <uint8_t*>buffers.spare
    cdef Py_ssize_t g
    for g in range(groups.n):
        listed[key_index(buffers.keys[g])] = (g < n_left) == lists_left
    groups.n_members = 0
    for g in range(groups.n):
        groups.members[groups.n_members] = groups.group[g].category
        groups.n_members += listed[g]


cdef void sweep_groups(criterion_t criterion, Scan* scan, const FeatureSlice* feature,
                       const Groups* groups, const uint64_t* keys, int64_t first_place,
                       weight_t* left) noexcept nogil:
    """Offer each cut of the groups in the keys' order, at places from `first_place` on."""
    cdef const weight_t* cell_weight = <const weight_t*>groups.cell_weight
    cdef const weight_t* total = <const weight_t*>feature.total
    cdef Py_ssize_t i, cell, side, left_rows, n_classes = feature.n_classes
    cdef const Group* group
    cdef double cost
    cdef Sides sides
    for side in range(scan.n_sides):
        scan.missing_left = side
        left_rows = start_left(scan, feature, left)
        sides = sides_of(criterion, left, total, n_classes)
        for i in range(groups.n - 1):
            group = &groups.group[key_index(keys[i])]
            for cell in range(group.start, group[1].start):
                move_left(criterion, &sides, left, total, n_classes, groups.cell_label[cell],
                          cell_weight[cell])
            left_rows += group.n_rows
            if scan.has_constraints and not admits(scan, left_rows, sides.left):
                continue
            cost = sides_cost(criterion, &sides, total[0])
            if cost < scan.limit and is_tried(groups, i):
                offer(scan, cost, first_place + i, sides.left)
