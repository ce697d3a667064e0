"""Shortens, chooses and applies if-then rules.

matching         rules as arrays of clauses, and the first rule that a row satisfies
coverage         the training rows that satisfy each clause, as bit sets
drop_conditions  shortens each rule
mdl_subset       chooses among the rules of one class
"""
