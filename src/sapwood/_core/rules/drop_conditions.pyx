"""Drops clauses from each rule while its estimated error rate allows.

How many of a rule's clauses each row fails is kept in binary, a bit set for each digit. The rows
that dropping a clause would let in are those that fail it and no other.
"""

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int32_t, uint64_t, uint8_t
from libc.string cimport memset

import numpy as np

from ..criteria.tolerances cimport TIE
from ..prune.error_bound cimport Confidence, upper_errors
from ..util.memory cimport Scratch
from ..util.sorting cimport bit_length
from .coverage cimport Coverage, RowWeights, add_weights


cdef double Z_95 = 1.96  # the standard normal quantile for a two-sided interval of 95%


cdef enum Estimate:
    PESSIMISTIC  # C4.5's upper bound
    TEXTBOOK     # Mitchell's: the observed rate plus Z_95 standard errors
    OBSERVED

ESTIMATES = {"pessimistic": PESSIMISTIC, "textbook": TEXTBOOK, "observed": OBSERVED}


cdef struct Shortening:
    Estimate estimate
    Confidence confidence
    Py_ssize_t min_clauses  # that a rule must keep
    bint lenient            # a clause may also go if the observed rate does not rise
    # Of the rule at hand:
    Py_ssize_t n_digits, n_clauses
    uint64_t* digits        # the failure counts: `n_digits` bit sets, the lowest digit first
    uint64_t* carry         # scratch for one bit set
    # For each clause that it has left:
    uint64_t** bits         # the rows that satisfy it
    Py_ssize_t* places      # its place in the matcher's `parts`
    RowWeights* gains       # the rows that dropping it would let in


cdef double error_rate(const Shortening* job, Estimate estimate,
                       RowWeights covered) noexcept nogil:
    cdef double weight = covered.right + covered.wrong
    if weight <= 0:
        return 1
    if estimate == PESSIMISTIC:
        return upper_errors(job.confidence, weight, covered.wrong) / weight
    cdef double rate = covered.wrong / weight
    if estimate == TEXTBOOK:
        return rate + Z_95 * sqrt(rate * (1 - rate) / weight)
    return rate


cdef void count_failures(Shortening* job, const uint64_t* bits, Py_ssize_t n_words,
                         bint adding) noexcept nogil:
    """Add one to the failure count of each row that is not in `bits`, or else take one away."""
    cdef uint64_t old, borrow = 0 if adding else ~<uint64_t>0
    cdef uint64_t* digit
    cdef uint64_t* carry = job.carry
    cdef Py_ssize_t d, at
    for at in range(n_words):
        carry[at] = ~bits[at]
    for d in range(job.n_digits):
        digit = job.digits + d * n_words
        for at in range(n_words):
            old = digit[at]
            digit[at] = old ^ carry[at]
            carry[at] &= old ^ borrow


cdef RowWeights weigh_rule(Shortening* job, Coverage coverage) noexcept nogil:
    """Return the weight of the rows that the rule covers, and fill in `job.gains`."""
    cdef Py_ssize_t d, at, k, n_words = coverage.n_words
    cdef uint64_t at_most_one, exactly_one
    cdef RowWeights covered = RowWeights(0, 0)
    memset(job.gains, 0, job.n_clauses * sizeof(RowWeights))
    for at in range(n_words):
        at_most_one = coverage.all_rows[at]
        for d in range(1, job.n_digits):
            at_most_one &= ~job.digits[d * n_words + at]
        exactly_one = at_most_one & job.digits[at]
        add_weights(&covered, coverage, at, at_most_one ^ exactly_one, 1)
        if exactly_one:
            for k in range(job.n_clauses):
                add_weights(&job.gains[k], coverage, at, exactly_one & ~job.bits[k][at], 1)
    return covered


cdef Py_ssize_t clause_to_drop(const Shortening* job, RowWeights covered) noexcept nogil:
    """The clause that leaves the lowest rate, the deepest on a tie; -1 if all are to stay."""
    cdef double rate, lowest = INFINITY, now = error_rate(job, job.estimate, covered)
    cdef double observed = error_rate(job, OBSERVED, covered)
    cdef Py_ssize_t k, best = -1
    cdef bint allowed = False
    cdef RowWeights wider
    for k in range(job.n_clauses):
        wider = RowWeights(covered.right + job.gains[k].right, covered.wrong + job.gains[k].wrong)
        rate = error_rate(job, job.estimate, wider)
        if rate <= now + TIE or (job.lenient
                                 and error_rate(job, OBSERVED, wider) <= observed + TIE):
            allowed = True
        if rate <= lowest + TIE:
            best, lowest = k, min(rate, lowest)
    return best if allowed and job.n_clauses > job.min_clauses else -1


cdef RowWeights shorten_rule(Shortening* job, Coverage coverage, Py_ssize_t rule,
                             uint8_t* kept) noexcept nogil:
    """Clear `kept` for each clause that is dropped. Return what the rule then covers.

    The coverage's chosen class must be the rule's.
    """
    cdef Py_ssize_t k, start = coverage.matcher.starts[rule]
    cdef RowWeights covered = RowWeights(0, 0)
    job.n_clauses = coverage.matcher.starts[rule + 1] - start
    job.n_digits = max(bit_length(job.n_clauses), 1)
    memset(job.digits, 0, 8 * job.n_digits * coverage.n_words)
    coverage.fetch(rule)
    for k in range(job.n_clauses):
        job.bits[k], job.places[k] = coverage.bits[coverage.matcher.parts[start + k]], start + k
        count_failures(job, job.bits[k], coverage.n_words, True)
    while not coverage.stop.requested:
        covered = weigh_rule(job, coverage)
        k = clause_to_drop(job, covered)
        if k < 0:
            break
        count_failures(job, job.bits[k], coverage.n_words, False)
        kept[job.places[k]], job.n_clauses = False, job.n_clauses - 1
        job.n_digits = max(bit_length(job.n_clauses), 1)
        for k in range(k, job.n_clauses):
            job.bits[k], job.places[k] = job.bits[k + 1], job.places[k + 1]
    return covered


def shorten(Coverage coverage not None, const int32_t[::1] classes not None, Estimate estimate,
            Confidence confidence, Py_ssize_t min_clauses, bint lenient):
    """Whether each clause of each rule is kept; and each rule's coverage, errors and error rate."""
    cdef Py_ssize_t rule, turn, n_rules = coverage.matcher.n_rules
    cdef Py_ssize_t max_length = coverage.matcher.max_length
    if classes.shape[0] != n_rules:
        raise ValueError("there must be a class for each rule")
    cdef const Py_ssize_t[::1] order = np.argsort(classes, kind="stable")
    cdef uint8_t[::1] kept = np.ones(coverage.matcher.starts[n_rules] + 1, np.uint8)
    cdef double[:, ::1] figures = np.zeros((n_rules, 3))
    cdef Scratch scratch = Scratch()
    cdef Shortening job
    cdef RowWeights covered
    job.estimate, job.confidence = estimate, confidence
    job.min_clauses, job.lenient = min_clauses, lenient
    job.carry = <uint64_t*>scratch.take((bit_length(max_length) + 2) * coverage.n_words, 8)
    job.digits = job.carry + coverage.n_words
    job.bits = <uint64_t**>scratch.take(max_length, sizeof(uint64_t*))
    job.places = <Py_ssize_t*>scratch.take(max_length, sizeof(Py_ssize_t))
    job.gains = <RowWeights*>scratch.take(max_length, sizeof(RowWeights))
    with nogil:
        for turn in range(n_rules):
            rule = order[turn]
            if coverage.stop.requested:
                break
            if turn == 0 or classes[rule] != classes[order[turn - 1]]:
                coverage.choose_class(classes[rule])
            covered = shorten_rule(&job, coverage, rule, &kept[0])
            figures[rule, 0], figures[rule, 1] = covered.right + covered.wrong, covered.wrong
            figures[rule, 2] = error_rate(&job, estimate, covered)
    return kept.base[:kept.shape[0] - 1], figures.base
