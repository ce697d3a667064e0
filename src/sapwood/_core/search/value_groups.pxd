from libc.stdint cimport int32_t

from ..criteria.criterion cimport criterion_t
from ..criteria.entropy cimport Entropy
from ..read.feature_slice cimport FeatureSlice
from ..util.memory cimport Scratch, weight_t
from .nominal cimport Groups
from .scan cimport Scan


cdef struct Cluster:
    double weight, impurity
    Py_ssize_t n_rows


cdef struct Merge:
    double gain, info  # that it would lose


cdef struct Grouping:
    Entropy entropy    # for the split information, whatever the criterion
    double unit        # the weight of a usual row
    Cluster* cluster   # one for each category at the node, and last the pool of light ones
    double* counts     # by cluster and class
    double* joint      # by class
    Merge* merges      # for each pair of clusters
    int32_t* owner     # for each category at the node, its cluster
    int32_t* active    # the clusters that can still merge, ascending
    Py_ssize_t n_active, n_categories, n_classes
    int32_t* members   # the result, as a GROUPED node stores it
    Py_ssize_t n_members


cdef int make_grouping(Grouping* grouping, Py_ssize_t n_categories, Py_ssize_t n_classes,
                       Scratch scratch) except -1
cdef int32_t merge_groups(criterion_t criterion, const Scan* scan, const FeatureSlice* feature,
                          Groups* groups, Grouping* grouping, double node_weight,
                          weight_t unit) noexcept nogil
