"""Chooses the subset of one class's rules that describes the class in the fewest bits.

This is the minimum description length (MDL) step of C4.5's rules (Quinlan 1993). A subset pays for
its rules and for its exceptions: the rows that it covers wrongly, and those of the class that it
misses. To switch a rule is to put it in or take it out.

Each rule keeps the rows that it alone decides: those it would add if it is out, and those it would
take away if it is in. A switch matters only for rows that at most one other chosen rule covers.
"""

from libc.math cimport INFINITY, log2
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t

import numpy as np

from ..util.bits cimport lowest_bit
from ..util.memory cimport Scratch
from ..util.random cimport next_fraction
from .coverage cimport Coverage, RowWeights, add_weights

cdef enum:
    C45_MAX_EXHAUSTIVE = 10  # of up to this many rules, every subset is tried
    C45_N_STARTS = 11        # of more, this many random subsets are improved by hill climbing

cdef double C45_THEORY_WEIGHT = 0.5  # rules are redundant, so their bits are discounted
cdef double MIN_SAVING = 1e-7        # in bits; less may be a rounding error


cdef struct Subset:
    Py_ssize_t n_rules, n_chosen
    const double* rule_bits
    double* log_factorials  # log2(k!), which k rules save because their order does not matter
    double chosen_bits      # the sum of the chosen rules' `rule_bits`
    uint8_t* chosen
    uint64_t* covers        # the rows that each rule covers: by word of rows, and then by rule
    uint32_t* n_covers      # of each row, among the chosen rules
    RowWeights* decided     # by each rule alone
    RowWeights covered, all_rows


cdef inline double group_bits(double size, double exceptions, double expected) noexcept nogil:
    """The bits that mark the exceptions in a group of rows, in a code made for `expected` many."""
    cdef double rate = min(max(expected / size, 1e-300), 1 - 1e-16) if size > 0 else 0.5
    return -exceptions * log2(rate) - max(size - exceptions, 0) * log2(1 - rate)


cdef double cost_of(const Subset* subset, Py_ssize_t switched) noexcept nogil:
    """The bits with one rule switched, or none if that is -1, less those that all subsets pay."""
    cdef RowWeights covered = subset.covered
    cdef double bits = subset.chosen_bits
    cdef Py_ssize_t sign, n_chosen = subset.n_chosen
    if switched >= 0:
        sign = -1 if subset.chosen[switched] else 1
        n_chosen, bits = n_chosen + sign, bits + sign * subset.rule_bits[switched]
        covered.right += sign * subset.decided[switched].right
        covered.wrong += sign * subset.decided[switched].wrong
    cdef double inside = covered.right + covered.wrong, wrong = max(covered.wrong, 0)
    cdef double outside = subset.all_rows.right + subset.all_rows.wrong - inside
    cdef double missed = max(subset.all_rows.right - covered.right, 0), half = (wrong + missed) / 2
    # The larger of the two groups is expected to hold half of all the exceptions.
    return (C45_THEORY_WEIGHT * (bits - subset.log_factorials[n_chosen])
            + group_bits(inside, wrong, half if inside > outside else wrong)
            + group_bits(outside, missed, missed if inside > outside else half))


cdef void switch(Subset* subset, Coverage coverage, Py_ssize_t rule) noexcept nogil:
    """Put a rule in or take it out, and update what is covered and what each other rule decides."""
    cdef Py_ssize_t at, other, bit, n_rules = subset.n_rules
    cdef uint32_t others, leaving = subset.chosen[rule]
    cdef int sign = -1 if leaving else 1
    cdef uint64_t rest
    cdef uint64_t alone, paired  # its rows that no other chosen rule covers, and just one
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
        add_weights(&subset.covered, coverage, at, alone, sign)
        if not (alone or paired):
            continue
        for other in range(n_rules):
            if covers[other] & (alone | paired) and other != rule:
                rest = covers[other] & (paired if subset.chosen[other] else alone)
                add_weights(&subset.decided[other], coverage, at, rest, -sign)
    subset.chosen[rule] = not leaving
    subset.n_chosen += sign
    subset.chosen_bits += sign * subset.rule_bits[rule]


cdef void climb(Subset* subset, Coverage coverage, double density, uint64_t* random) noexcept nogil:
    """Choose each rule with chance `density`, then keep making the one switch that saves most."""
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
            if cost < lowest - MIN_SAVING:
                best, lowest = rule, cost
        if best < 0:
            return
        switch(subset, coverage, best)


cdef void start_empty(Subset* subset, Coverage coverage) noexcept nogil:
    """Fill in a zeroed subset, with no rule chosen."""
    cdef Py_ssize_t rule, at, k
    cdef uint64_t word
    for at in range(coverage.n_words):
        add_weights(&subset.all_rows, coverage, at, coverage.all_rows[at], 1)
    for rule in range(subset.n_rules):
        subset.log_factorials[rule + 1] = subset.log_factorials[rule] + log2(rule + 1)
        coverage.fetch(rule)
        if coverage.stop.requested:
            return
        for at in range(coverage.n_words):
            word = coverage.all_rows[at]
            for k in range(coverage.matcher.starts[rule], coverage.matcher.starts[rule + 1]):
                word &= coverage.bits[coverage.matcher.parts[k]][at]
            subset.covers[at * subset.n_rules + rule] = word
            add_weights(&subset.decided[rule], coverage, at, word, 1)


def select(Coverage coverage not None, int32_t label, const double[::1] rule_bits not None,
           uint64_t seed):
    """Whether each of the coverage's rules, all for class `label`, is chosen."""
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
    subset.decided = <RowWeights*>scratch.take(n, sizeof(RowWeights))
    with nogil:
        coverage.choose_class(label)
        start_empty(subset, coverage)
        for turn in range(C45_N_STARTS if n > C45_MAX_EXHAUSTIVE else 1 << n):
            if n > C45_MAX_EXHAUSTIVE:
                climb(subset, coverage, turn / (C45_N_STARTS - 1.0), &seed)
            elif turn and not coverage.stop.requested:
                switch(subset, coverage, lowest_bit(turn))  # a Gray code visits every subset
            if cost_of(subset, -1) < lowest - MIN_SAVING:
                lowest = cost_of(subset, -1)
                for rule in range(n):
                    best[rule] = subset.chosen[rule]
    return best.base.view(bool)
