"""One fit of a list of rules: an unpruned C4.5 tree, whose paths are then shortened."""

from typing import Any

import numpy as np

from ..data.dataset import Dataset, Rows
from ..models.rule_list import RuleList
from ..prune._c45_rules import c45_rules
from ..prune._rule_pruning import Judge, simple_rules
from .class_weights import weigh_classes
from .settings import GrowthSettings
from .tree import TreeTraining


def fit_rules(
    dataset: Dataset, settings: GrowthSettings, method: str, judge: Judge, validation: Rows | None
) -> tuple[RuleList, dict[str, Any]]:
    """The rules, and the facts of their tree's growth."""
    if validation is not None and method == "c45":
        raise ValueError("Validation rows are for method='simple'; 'c45' would not use them.")
    dataset = weigh_classes(dataset._as_counts(), settings)
    training = TreeTraining(dataset, settings)
    tree, facts = training.fit(None)
    rows = dataset._take(np.arange(len(dataset._labels)))
    if method == "simple":
        return simple_rules(tree, rows, validation, judge), facts
    return c45_rules(tree, dataset, rows, judge, int(training.random().randint(2**31))), facts
