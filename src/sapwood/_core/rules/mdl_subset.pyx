"""Chooses the subset of one class's rules that describes the class in the fewest bits.

Each rule keeps the rows that it alone decides: those it would add if it is out, and those it would
take away if it is in. A switch matters only for rows that at most one other chosen rule covers.
"""

from libc.math cimport INFINITY, log2
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t

import numpy as np

from .coverage cimport Coverage, LeafValue, add_share, lowest_bit
from ..util.memory cimport Scratch
from ..util.random cimport next_fraction

cdef enum:
    MAX_EXHAUSTIVE = 10
    N_STARTS = 11

cdef double LEAST_SAVING = 1e-7


cdef struct Subset:
    Py_ssize_t n_rules, n_chosen
    const double* rule_bits
    double* log_factorials
    double chosen_bits
    uint8_t* chosen
    uint64_t* covers     # by word of rows, and then by rule
    uint32_t* n_covers   # of each row, among the chosen rules
    LeafValue* decided
    LeafValue covered, everyone


cdef inline double group_bits(double size, double exceptions, double expected) noexcept nogil:
    cdef double share = min(max(expected / size, 1e-300), 1 - 1e-16) if size > 0 else 0.5
    return -exceptions * log2(share) - max(size - exceptions, 0) * log2(1 - share)


cdef double cost_of(const Subset* subset, Py_ssize_t switched) noexcept nogil:
    """With one rule switched, or none if that is -1. It leaves out what all subsets pay."""
    cdef LeafValue covered = subset.covered
    cdef double bits = subset.chosen_bits
    cdef Py_ssize_t sign, n_chosen = subset.n_chosen
    if switched >= 0:
        sign = 1 - 2 * subset.chosen[switched]
        n_chosen, bits = n_chosen + sign, bits + sign * subset.rule_bits[switched]
        covered.right += sign * subset.decided[switched].right
        covered.wrong += sign * subset.decided[switched].wrong
    cdef double inside = covered.right + covered.wrong, wrong = max(covered.wrong, 0)
    cdef double outside = subset.everyone.right + subset.everyone.wrong - inside
    cdef double missed = max(subset.everyone.right - covered.right, 0), half = (wrong + missed) / 2
    return ((bits - subset.log_factorials[n_chosen]) / 2
            + group_bits(inside, wrong, half if inside > outside else wrong)
            + group_bits(outside, missed, missed if inside > outside else half))


cdef void switch(Subset* subset, Coverage coverage, Py_ssize_t rule) noexcept nogil:
    cdef Py_ssize_t at, other, bit, n_rules = subset.n_rules
    cdef uint32_t others, leaving = subset.chosen[rule]
    cdef int sign = 1 - 2 * <int>leaving
    cdef uint64_t rest, alone, paired
    cdef const uint64_t* covers
    for at in range(coverage.n_words):
        covers, alone, paired = subset.covers + at * n_rules, 0, 0
        rest = covers[rule]
        while rest:
            bit, rest = lowest_bit(rest), rest & (rest - 1)
            others = subset.n_covers[64 * at + bit] - leaving
            subset.n_covers[64 * at + bit] += sign
            alone |= <uint64_t>(others == 0) << bit
            paired |= <uint64_t>(others == 1) << bit
        add_share(&subset.covered, coverage, at, alone, sign)
        for other in range(n_rules if alone | paired else 0):
            if covers[other] & (alone | paired) and other != rule:
                rest = covers[other] & (paired if subset.chosen[other] else alone)
                add_share(&subset.decided[other], coverage, at, rest, -sign)
    subset.chosen[rule] = not leaving
    subset.n_chosen += sign
    subset.chosen_bits += sign * subset.rule_bits[rule]


cdef void climb(Subset* subset, Coverage coverage, double density, uint64_t* random) noexcept nogil:
    """From a random subset, keep making the one switch that saves most."""
    cdef Py_ssize_t rule, best
    cdef double cost, lowest
    for rule in range(subset.n_rules):
        if (next_fraction(random) < density) != subset.chosen[rule] and not coverage.stop.requested:
            switch(subset, coverage, rule)
    lowest = cost_of(subset, -1)
    while not coverage.stop.requested:
        best = -1
        for rule in range(subset.n_rules):
            cost = cost_of(subset, rule)
            if cost < lowest - LEAST_SAVING:
                best, lowest = rule, cost
        if best < 0:
            return
        switch(subset, coverage, best)


cdef void start(Subset* subset, Coverage coverage) noexcept nogil:
    cdef Py_ssize_t rule, at, k
    cdef uint64_t word
    for at in range(coverage.n_words):
        add_share(&subset.everyone, coverage, at, coverage.everyone[at], 1)
    for rule in range(subset.n_rules):
        subset.log_factorials[rule + 1] = subset.log_factorials[rule] + log2(rule + 1)
        coverage.fetch(rule)
        for at in range(0 if coverage.stop.requested else coverage.n_words):
            word = coverage.everyone[at]
            for k in range(coverage.matcher.starts[rule], coverage.matcher.starts[rule + 1]):
                word &= coverage.bits[coverage.matcher.parts[k]][at]
            subset.covers[at * subset.n_rules + rule] = word
            add_share(&subset.decided[rule], coverage, at, word, 1)


def select(Coverage coverage not None, int32_t label, const double[::1] rule_bits not None,
           uint64_t seed):
    """Whether each of the coverage's rules is chosen."""
    cdef Py_ssize_t rule, turn, n = coverage.matcher.n_rules
    if not 0 < n == rule_bits.shape[0]:
        raise ValueError("there must be rules, and a cost for each")
    cdef Scratch scratch = Scratch()
    cdef Subset* subset = <Subset*>scratch.take(1, sizeof(Subset))
    cdef uint8_t[::1] best = np.zeros(n, np.uint8)
    cdef double lowest = INFINITY
    subset.n_rules, subset.rule_bits, subset.chosen = n, &rule_bits[0], <uint8_t*>scratch.take(n, 1)
    subset.log_factorials = <double*>scratch.take(n + 1, sizeof(double))
    subset.covers = <uint64_t*>scratch.take(n * coverage.n_words, 8)
    subset.n_covers = <uint32_t*>scratch.take(coverage.n_rows, 4)
    subset.decided = <LeafValue*>scratch.take(n, sizeof(LeafValue))
    with nogil:
        coverage.choose_class(label)
        start(subset, coverage)
        for turn in range(N_STARTS if n > MAX_EXHAUSTIVE else 1 << n):
            if n > MAX_EXHAUSTIVE:
                climb(subset, coverage, turn / (N_STARTS - 1.0), &seed)
            elif turn and not coverage.stop.requested:
                switch(subset, coverage, lowest_bit(turn))  # a Gray code visits every subset
            if cost_of(subset, -1) < lowest - LEAST_SAVING:
                lowest = cost_of(subset, -1)
                for rule in range(n):
                    best[rule] = subset.chosen[rule]
    return best.base.view(bool)
