"""The checks that exports share."""

from typing import Protocol

from .._util import check_choice
from ..models.base import Model
from ..models.forest import Forest
from ..models.multi_output import MultiOutput
from ..models.rule_list import RuleList
from ..models.tree import Tree


class Fitted(Protocol):
    """An estimator, which is exported as its model."""

    @property
    def model_(self) -> Model: ...


Exportable = Model | Fitted


def find_model(given: Exportable, function: str) -> Tree | Forest | RuleList:
    model = getattr(given, "model_", given)
    if isinstance(model, MultiOutput):
        raise ValueError(model._refusal(function))
    if not isinstance(model, Tree | Forest | RuleList):
        raise ValueError(f"{function} needs a model or a fitted estimator, not {given!r}.")
    return model


def find_trees(given: Exportable, function: str) -> Tree | Forest:
    if isinstance(model := find_model(given, function), RuleList):
        raise ValueError(f"{function} takes a tree or a forest. For rules, use to_sql or to_dict.")
    return model


def find_tree(given: Exportable, what: str) -> Tree:
    if not isinstance(model := find_model(given, what), Tree):
        raise ValueError(f"{what} is of one tree. Of a forest, choose one of its trees.")
    return model


def wants_heaviest(missing: str) -> bool:
    check_choice("missing", missing, ("exact", "heaviest"))
    return missing == "heaviest"


def refuse_sharing(target: str) -> ValueError:
    return ValueError(
        f"This model shares a missing value among branches, which {target} cannot. Train with "
        "missing='best_side', or export with missing='heaviest' to accept the heaviest branch."
    )


def check_unknown(model: Tree | Forest | RuleList, target: str) -> None:
    if model.schema.unknown == "error" and any(model.schema.categories):
        raise ValueError(
            f"This model refuses unseen categories, which {target} cannot. Train it with "
            "unknown='missing'."
        )
