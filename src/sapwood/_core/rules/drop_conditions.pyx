"""Drops clauses from each rule while its estimated error rate allows.

How many of a rule's clauses each row fails is kept in binary, a bit set for each digit. The rows
that dropping a clause would let in are those that fail it and no other.
"""

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.string cimport memset

import numpy as np

from .coverage cimport Coverage, LeafValue, add_share
from ..util.memory cimport Scratch
from ..prune.error_bound cimport Confidence, upper_errors
from ..tree.constants cimport TIE
from ..util.sorting cimport bit_length


cdef enum Estimate:
    PESSIMISTIC
    TEXTBOOK
    OBSERVED

ESTIMATES = {"pessimistic": PESSIMISTIC, "textbook": TEXTBOOK, "observed": OBSERVED}


cdef struct Shortening:
    Estimate estimate
    Confidence confidence
    Py_ssize_t fewest  # clauses that a rule must keep
    bint lenient       # a clause may also go if the observed rate does not rise
    Py_ssize_t n_digits, n_clauses
    uint64_t* digits
    uint64_t* carry
    uint64_t** bits    # these three for each clause that the rule has left
    Py_ssize_t* places
    LeafValue* gains


cdef double error_rate(const Shortening* job, Estimate estimate, LeafValue share) noexcept nogil:
    cdef double weight = share.right + share.wrong
    if weight <= 0:
        return 1
    if estimate == PESSIMISTIC:
        return upper_errors(job.confidence, weight, share.wrong) / weight
    cdef double rate = share.wrong / weight
    return rate + (estimate == TEXTBOOK) * 1.96 * sqrt(rate * (1 - rate) / weight)


cdef void count_failures(Shortening* job, const uint64_t* bits, Py_ssize_t n_words,
                         bint adding) noexcept nogil:
    cdef uint64_t borrow = <uint64_t>adding - 1, old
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


cdef LeafValue weigh_rule(Shortening* job, Coverage coverage) noexcept nogil:
    """The rows that it covers. Also what dropping each clause would add."""
    cdef Py_ssize_t d, at, k, n_words = coverage.n_words
    cdef uint64_t few, one
    cdef LeafValue covered = LeafValue(0, 0)
    memset(job.gains, 0, job.n_clauses * sizeof(LeafValue))
    for at in range(n_words):
        few = coverage.everyone[at]
        for d in range(1, job.n_digits):
            few &= ~job.digits[d * n_words + at]
        one = few & job.digits[at]
        add_share(&covered, coverage, at, few ^ one, 1)
        for k in range(job.n_clauses if one else 0):
            add_share(&job.gains[k], coverage, at, one & ~job.bits[k][at], 1)
    return covered


cdef Py_ssize_t clause_to_drop(const Shortening* job, LeafValue covered) noexcept nogil:
    """The one that leaves the lowest rate, the deepest on a tie; -1 if all are to stay."""
    cdef double rate, lowest = INFINITY, now = error_rate(job, job.estimate, covered)
    cdef double observed = error_rate(job, OBSERVED, covered)
    cdef Py_ssize_t k, best = -1
    cdef bint allowed = False
    cdef LeafValue wider
    for k in range(job.n_clauses):
        wider = LeafValue(covered.right + job.gains[k].right, covered.wrong + job.gains[k].wrong)
        rate = error_rate(job, job.estimate, wider)
        allowed |= rate <= now + TIE
        allowed |= job.lenient and error_rate(job, OBSERVED, wider) <= observed + TIE
        if rate <= lowest + TIE:
            best, lowest = k, min(rate, lowest)
    return best if allowed and job.n_clauses > job.fewest else -1


cdef LeafValue shorten_rule(Shortening* job, Coverage coverage, Py_ssize_t rule,
                        uint8_t* kept) noexcept nogil:
    cdef Py_ssize_t k, start = coverage.matcher.starts[rule]
    cdef LeafValue covered = LeafValue(0, 0)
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
            Confidence confidence, Py_ssize_t fewest, bint lenient):
    """Whether each clause of each rule is kept; and each rule's coverage, errors and error rate."""
    cdef Py_ssize_t rule, turn, n_rules = coverage.matcher.n_rules, most = coverage.matcher.longest
    if classes.shape[0] != n_rules:
        raise ValueError("there must be a class for each rule")
    cdef const Py_ssize_t[::1] order = np.argsort(classes, kind="stable")
    cdef uint8_t[::1] kept = np.ones(coverage.matcher.starts[n_rules] + 1, np.uint8)
    cdef double[:, ::1] figures = np.zeros((n_rules, 3))
    cdef Scratch scratch = Scratch()
    cdef Shortening job
    cdef LeafValue share
    job.estimate, job.confidence, job.fewest, job.lenient = estimate, confidence, fewest, lenient
    job.carry = <uint64_t*>scratch.take((bit_length(most) + 2) * coverage.n_words, 8)
    job.digits = job.carry + coverage.n_words
    job.bits = <uint64_t**>scratch.take(most, sizeof(uint64_t*))
    job.places = <Py_ssize_t*>scratch.take(most, sizeof(Py_ssize_t))
    job.gains = <LeafValue*>scratch.take(most, sizeof(LeafValue))
    with nogil:
        for turn in range(n_rules):
            rule = order[turn]
            if coverage.stop.requested:
                break
            if turn == 0 or classes[rule] != classes[order[turn - 1]]:
                coverage.choose_class(classes[rule])
            share = shorten_rule(&job, coverage, rule, &kept[0])
            figures[rule, 0], figures[rule, 1] = share.right + share.wrong, share.wrong
            figures[rule, 2] = error_rate(&job, estimate, share)
    return kept.base[:kept.shape[0] - 1], figures.base
