"""Rules as flat arrays, and the first of them that a row satisfies.

A clause is a condition on one feature: an interval, or a set of categories. A rule is a list of
clauses, and a row satisfies it by satisfying them all. A clause is stored once for all its rules.
"""

cimport cython
from libc.stdint cimport uint8_t

import numpy as np

from ..util.parallel cimport Stop
from ..util.sorting cimport value_t

# The layout of a `Clause`.
CLAUSE = np.dtype([("low", "f8"), ("high", "f8"), ("feature", "i4"), ("start", "i4"),
                   ("size", "i4"), ("missing", "i4")])


cdef class Matcher:
    """An ordered list of rules, which threads may share. matching.pxd describes its arrays."""

    def __cinit__(self, clauses, const int32_t[::1] members not None,
                  const int32_t[::1] parts not None, const Py_ssize_t[::1] starts not None,
                  Py_ssize_t n_features):
        sizes = np.diff(starts)
        if not (clauses.dtype == CLAUSE and starts.shape[0] and starts[0] == 0
                and (sizes >= 0).all() and sizes.sum() == parts.shape[0]
                and (np.asarray(parts).view(np.uint32) < len(clauses)).all()
                and (clauses["feature"].astype(np.uint32) < n_features).all()
                and (np.minimum(clauses["start"], clauses["size"]) >= 0).all()
                and (clauses["start"] <= members.shape[0] - clauses["size"]).all()):
            raise ValueError("the rules' arrays do not fit together")
        cdef const uint8_t[::1] clause_bytes = clauses.view(np.uint8)
        self.arrays = clause_bytes, members, parts, starts
        self.n_rules, self.n_clauses, self.n_features = len(sizes), len(clauses), n_features
        self.max_length = sizes.max(initial=0)
        with cython.boundscheck(False):  # any of them may be empty
            self.clauses, self.members = <const Clause*>&clause_bytes[0], &members[0]
            self.parts, self.starts = &parts[0], &starts[0]

    def advance(self, matrix, int32_t[::1] rules not None, Stop stop not None):
        """Move each row's entry in `rules` on to the next that it satisfies, or to `n_rules`.

        An entry of -1 starts from the first rule. Once `stop` is requested, the results are void.
        """
        if matrix.shape != (rules.shape[0], self.n_features):
            raise ValueError("the rows have the wrong shape")
        if matrix.dtype == np.float32:
            advance_rows[float](self, matrix, rules, stop)
        else:
            advance_rows[double](self, matrix, rules, stop)


cdef void advance_rows(Matcher matcher, const value_t[:, :] matrix, int32_t[::1] rules,
                       Stop stop) noexcept:
    cdef Py_ssize_t i, k, rule
    cdef const Clause* clause
    with nogil:
        for i in range(matrix.shape[0]):
            rule = min(max(<Py_ssize_t>rules[i] + 1, 0), matcher.n_rules)
            k = matcher.starts[rule]
            while rule < matcher.n_rules and k < matcher.starts[rule + 1]:
                clause = &matcher.clauses[matcher.parts[k]]
                if satisfies(clause, matcher.members, matrix[i, clause.feature]):
                    k += 1
                else:
                    rule += 1
                    k = matcher.starts[rule]
            rules[i] = rule
            if stop.requested:
                break
