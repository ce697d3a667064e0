"""Runs sapwood beside scikit-learn on one table. `sapwood.benchmark` is the public name."""
