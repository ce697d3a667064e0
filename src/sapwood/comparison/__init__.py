"""Cross-validates the prunings of an estimator. `sapwood.prune` has the public names."""
