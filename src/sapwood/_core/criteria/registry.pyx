"""The criteria by the names that `criterion=` takes."""

from collections import namedtuple

from .criterion cimport ABSOLUTE, CLASSIFICATION, ENTROPY, GINI, POISSON, REGRESSION, SQUARED_ERROR

# `task` and `impurity` are for the grower, and `by_ratio` ranks features by gain ratio. A model
# keeps `measure`, the name by which `NodeStats.costs` scores its nodes.
Criterion = namedtuple("Criterion", "task impurity by_ratio measure")

TASKS = {"classification": CLASSIFICATION, "regression": REGRESSION}
CRITERIA = {
    "gini": Criterion(CLASSIFICATION, GINI, False, "gini"),
    "entropy": Criterion(CLASSIFICATION, ENTROPY, False, "entropy"),
    "log_loss": Criterion(CLASSIFICATION, ENTROPY, False, "entropy"),
    "gain_ratio": Criterion(CLASSIFICATION, ENTROPY, True, "entropy"),
    "squared_error": Criterion(REGRESSION, SQUARED_ERROR, False, "squared_error"),
    "friedman_mse": Criterion(REGRESSION, SQUARED_ERROR, False, "squared_error"),
    "absolute_error": Criterion(REGRESSION, ABSOLUTE, False, "absolute_error"),
    "poisson": Criterion(REGRESSION, POISSON, False, "poisson"),
}


def criteria_for(task):
    """The names of the criteria for "classification" or "regression"."""
    return tuple(name for name, criterion in CRITERIA.items() if criterion.task == TASKS[task])
