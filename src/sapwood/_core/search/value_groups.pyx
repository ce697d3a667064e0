"""C4.5's value groups: merge a feature's categories, two at a time, while the gain ratio rises."""

from libc.math cimport INFINITY
from libc.string cimport memset

from ..criteria.criterion cimport impurity_of
from ..criteria.entropy cimport entropy_term
from ..criteria.tolerances cimport J48_EPSILON, TIE
from .nominal cimport Group, is_small


cdef int make_grouping(Grouping* grouping, Py_ssize_t n_categories, Py_ssize_t n_classes,
                       Scratch scratch) except -1:
    cdef Py_ssize_t n = n_categories + 2  # with the missing value and the pool
    grouping.cluster = <Cluster*>scratch.take(n, sizeof(Cluster))
    grouping.counts = <double*>scratch.take(n * n_classes, sizeof(double))
    grouping.joint = <double*>scratch.take(n_classes, sizeof(double))
    grouping.merges = <Merge*>scratch.take(n * n // 2, sizeof(Merge))
    grouping.owner = <int32_t*>scratch.take(n, sizeof(int32_t))
    grouping.active = <int32_t*>scratch.take(n, sizeof(int32_t))
    grouping.members = <int32_t*>scratch.take(2 * n, sizeof(int32_t))
    return 0


cdef inline double* counts_of(Grouping* grouping, Py_ssize_t cluster) noexcept nogil:
    return grouping.counts + cluster * grouping.n_classes


cdef inline Merge* merge_of(Grouping* grouping, Py_ssize_t a, Py_ssize_t b) noexcept nogil:
    return &grouping.merges[max(a, b) * (max(a, b) - 1) // 2 + min(a, b)]


cdef void join(Grouping* grouping, Py_ssize_t into, Py_ssize_t other) noexcept nogil:
    cdef Py_ssize_t i, n_active = 0
    for i in range(grouping.n_classes):
        counts_of(grouping, into)[i] += counts_of(grouping, other)[i]
    grouping.cluster[into].weight += grouping.cluster[other].weight
    grouping.cluster[into].n_rows += grouping.cluster[other].n_rows
    for i in range(grouping.n_categories):
        if grouping.owner[i] == other:
            grouping.owner[i] = into
    for i in range(grouping.n_active):
        grouping.active[n_active] = grouping.active[i]
        n_active += grouping.active[i] != other
    grouping.n_active = n_active


cdef void start_clusters(const Groups* groups, const weight_t* cell_weight,
                         Grouping* grouping) noexcept nogil:
    """Pool the light categories, and join those that are pure in the same class."""
    cdef Py_ssize_t g, cell, heaviest, label, pool = groups.n
    cdef double* first_pure = grouping.joint  # for each class, one more than its pure cluster
    cdef const Group* group
    memset(grouping.counts, 0, (pool + 1) * grouping.n_classes * sizeof(double))
    memset(first_pure, 0, grouping.n_classes * sizeof(double))
    grouping.cluster[pool], grouping.n_active = Cluster(0, 0, 0), 0
    for g in range(groups.n):
        group, heaviest = &groups.group[g], groups.group[g].start
        grouping.n_categories, grouping.owner[g] = g + 1, g
        grouping.cluster[g] = Cluster(group.weight, 0, group.n_rows)
        for cell in range(group.start, group[1].start):
            counts_of(grouping, g)[groups.cell_label[cell]] = cell_weight[cell]
            heaviest = cell if cell_weight[cell] > cell_weight[heaviest] else heaviest
        label = groups.cell_label[heaviest]
        if group.weight <= (0.5 + TIE) * grouping.unit:
            join(grouping, pool, g)
            continue
        if group.weight - cell_weight[heaviest] <= (0.1 + TIE) * grouping.unit:
            if first_pure[label]:
                join(grouping, <Py_ssize_t>first_pure[label] - 1, g)
                continue
            first_pure[label] = g + 1
        grouping.active[grouping.n_active] = g
        grouping.n_active += 1


cdef void price_merge(criterion_t criterion, Grouping* grouping, Py_ssize_t a,
                      Py_ssize_t b) noexcept nogil:
    cdef Cluster one = grouping.cluster[a], other = grouping.cluster[b]
    cdef Py_ssize_t c
    for c in range(grouping.n_classes):
        grouping.joint[c] = counts_of(grouping, a)[c] + counts_of(grouping, b)[c]
    merge_of(grouping, a, b)[0] = Merge(
        impurity_of(criterion, grouping.joint, grouping.n_classes) - one.impurity - other.impurity,
        entropy_term(grouping.entropy, one.weight + other.weight)
        - entropy_term(grouping.entropy, one.weight) - entropy_term(grouping.entropy, other.weight),
    )


cdef Merge score_clusters(criterion_t criterion, Grouping* grouping,
                          double node_weight) noexcept nogil:
    """The gain and the split information of a branch for each cluster."""
    cdef Py_ssize_t i, c, index, pool = grouping.n_categories
    cdef Merge score = Merge(0, entropy_term(grouping.entropy, node_weight))
    cdef Cluster* cluster
    memset(grouping.joint, 0, grouping.n_classes * sizeof(double))
    for i in range(grouping.n_active + 1):
        index = grouping.active[i] if i < grouping.n_active else pool
        if i < grouping.n_active and index == pool:
            continue
        cluster = &grouping.cluster[index]
        cluster.impurity = impurity_of(criterion, counts_of(grouping, index), grouping.n_classes)
        score.gain -= cluster.impurity
        score.info -= entropy_term(grouping.entropy, cluster.weight)
        node_weight -= cluster.weight
        for c in range(grouping.n_classes):
            grouping.joint[c] += counts_of(grouping, index)[c]
    score.gain += impurity_of(criterion, grouping.joint, grouping.n_classes)
    score.info -= entropy_term(grouping.entropy, max(node_weight, 0.0))
    return score


cdef inline double ratio_of(double gain, double info) noexcept nogil:
    return gain / info if info > 0 else 0


cdef inline bint too_small(const Scan* scan, const Cluster* cluster) noexcept nogil:
    return is_small(scan, cluster.n_rows, cluster.weight)


cdef bint merge_once(criterion_t criterion, const Scan* scan, Grouping* grouping, Merge* score,
                     double least_gain) noexcept nogil:
    """Make the best merge, unless the clusters are better as they are."""
    cdef Py_ssize_t i, j, a, b, into = -1, other = -1, n_heavy = 0, n_small = 0
    cdef const int32_t* active = grouping.active
    cdef Cluster* cluster = grouping.cluster
    cdef Py_ssize_t heaviest = active[0]
    cdef double ratio, best_ratio = -INFINITY
    cdef bint keeps_gain, best_keeps_gain = False
    cdef const Merge* merge
    for i in range(grouping.n_active):
        a = active[i]
        n_heavy += scan.min_weight - cluster[a].weight < J48_EPSILON
        n_small += too_small(scan, &cluster[a])
        heaviest = a if cluster[a].weight > cluster[heaviest].weight * (1 + TIE) else heaviest
    for j in range(grouping.n_active):
        for i in range(j):
            a, b = active[i], active[j]
            if n_heavy < 3 and (a == heaviest or b == heaviest):
                continue
            if n_small and not (too_small(scan, &cluster[a]) or too_small(scan, &cluster[b])):
                continue
            merge = merge_of(grouping, a, b)
            keeps_gain = score.gain - merge.gain >= least_gain
            ratio = ratio_of(score.gain - merge.gain, score.info - merge.info)
            if ratio > best_ratio + TIE if keeps_gain == best_keeps_gain else keeps_gain:
                into, other, best_ratio, best_keeps_gain = a, b, ratio, keeps_gain
    if into < 0 or (n_heavy >= 2 and not n_small
                    and best_ratio < ratio_of(score.gain, score.info) + 1e-5):
        return False
    score.gain -= merge_of(grouping, into, other).gain
    score.info -= merge_of(grouping, into, other).info
    join(grouping, into, other)
    cluster[into].impurity = impurity_of(criterion, counts_of(grouping, into), grouping.n_classes)
    for i in range(grouping.n_active):
        if active[i] != into:
            price_merge(criterion, grouping, into, active[i])
    return True


cdef int32_t list_branches(const FeatureSlice* feature, const Groups* groups,
                           Grouping* grouping) noexcept nogil:
    """Write the members. Return the branch of the missing value if it is a category, or -1."""
    cdef Py_ssize_t g, branch, n_listed = 0, n_values = feature.column.n_values
    cdef int32_t* members = grouping.members
    cdef int32_t* owner = grouping.owner
    cdef int32_t missing = -1
    for g in range(groups.n):
        branch = 0
        while branch < grouping.n_active and grouping.active[branch] != owner[g]:
            branch += 1
        if groups.group[g].category == n_values:
            missing = branch
        elif branch < grouping.n_active:
            members[n_listed], owner[n_listed] = groups.group[g].category, branch
            n_listed += 1
    for g in range(n_listed):
        members[n_listed + g] = owner[g]
    members[2 * n_listed] = grouping.n_active + (
        n_listed < n_values or missing == grouping.n_active
    )
    grouping.n_members = 2 * n_listed + 1
    return missing


cdef void write_groups(Groups* groups, weight_t* cell_weight, Grouping* grouping,
                       Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t g, c, n_cells = 0
    cdef const Cluster* cluster
    cdef const double* counts
    for g in range(n):
        cluster = &grouping.cluster[grouping.active[g]]
        counts = counts_of(grouping, grouping.active[g])
        groups.group[g] = Group(g, cluster.n_rows, n_cells, cluster.weight)
        for c in range(grouping.n_classes):
            groups.cell_label[n_cells], cell_weight[n_cells] = c, <weight_t>counts[c]
            n_cells += counts[c] > 0
    groups.n, groups.group[n].start = n, n_cells


cdef int32_t merge_groups(criterion_t criterion, const Scan* scan, const FeatureSlice* feature,
                          Groups* groups, Grouping* grouping, double node_weight,
                          weight_t unit) noexcept nogil:
    """Replace the categories in `groups` by the branches that hold any. See `list_branches`."""
    cdef Py_ssize_t i, j, pool = groups.n
    grouping.n_classes = feature.n_classes
    start_clusters(groups, <const weight_t*>groups.cell_weight, grouping)
    cdef bint has_pool = grouping.cluster[pool].weight > 0
    grouping.active[grouping.n_active] = pool
    if has_pool and too_small(scan, &grouping.cluster[pool]):
        grouping.n_active += 1
        has_pool = False
    cdef Merge score = score_clusters(criterion, grouping, node_weight)
    cdef double least_gain = score.gain / 2 - TIE * node_weight
    for j in range(grouping.n_active):
        for i in range(0 if scan.stop[0] else j):
            price_merge(criterion, grouping, grouping.active[i], grouping.active[j])
    while grouping.n_active > 2 and not scan.stop[0]:
        if not merge_once(criterion, scan, grouping, &score, least_gain):
            break
    cdef int32_t missing = list_branches(feature, groups, grouping)
    grouping.active[grouping.n_active] = pool
    write_groups(groups, <weight_t*>groups.cell_weight, grouping, grouping.n_active + has_pool)
    return missing
