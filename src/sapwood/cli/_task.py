"""Whether a file's target is classes or an amount, where `--task` does not say."""

import argparse
from typing import Any

from .._util import counted
from ._common import say
from ._learning import given_options, make_estimator
from ._reading import Labelled, kind_of

_FEWEST_AMOUNTS = 8  # if over half of the rows differ
_MOST_SCATTERED_CLASSES = 20  # more classes than this are numbered without gaps

_CLASS_OPTIONS = {"--class-weight", "--strict", "--mep-m", "--priors", "--confidence"}
_CLASS_OPTIONS |= {"--no-raising"}
_CLASS_CHOICES = {"gini", "entropy", "gain_ratio", "most_common_in_class"}
_CLASS_CHOICES |= {"pep", "mep", "ebp", "mdl"}
_AMOUNT_CHOICES = {"squared_error", "absolute_error", "poisson"}


def implied_task(arguments: argparse.Namespace) -> str | None:
    """The task that is given, or the only one that the other options go with."""
    if arguments.task is not None:
        return str(arguments.task)
    given = given_options(arguments)
    choices = {given.get(option) for option in ("--criterion", "--missing", "--pruner")}
    if given.keys() & _CLASS_OPTIONS or choices & _CLASS_CHOICES:
        return "classification"
    try:
        make_estimator(arguments, "regression")
    except ValueError:  # the model only classifies, or only a classifier has one of the options
        return "classification"
    return "regression" if choices & _AMOUNT_CHOICES or "--keep-targets" in given else None


def guess_task(rows: Labelled) -> str:
    """By the target's values. A guess that could have gone the other way is said."""
    y = rows.y
    if kind_of(y) != "numeric":
        return "classification"
    if reason := _why_an_amount(rows):
        flag = "naming it in --nominal" if _has_fractions(y) else "--task classification"
        say(f"predicting {y.name!r} as an amount, since {reason}; {flag} makes it classes")
        return "regression"
    if (n_values := y.nunique()) > 2:
        say(
            f"taking the {n_values:,} whole numbers of {y.name!r} as classes; "
            "--task regression predicts an amount"
        )
    return "classification"


def note_if_an_amount(rows: Labelled) -> None:
    """For when other options have implied classes. Fractions are refused later."""
    y = rows.y
    if kind_of(y) == "numeric" and not _has_fractions(y) and _why_an_amount(rows):
        say(
            f"taking the {y.nunique():,} whole numbers of {y.name!r} as classes, since these "
            "options only classify; --task regression predicts an amount"
        )


def _has_fractions(y: Any) -> bool:
    return bool(y.dtype.kind == "f" and (y % 1 > 0).any())


def _why_an_amount(rows: Labelled) -> str | None:
    y = rows.y
    if rows.is_declared_numeric:
        return "the file declares it numeric"
    if _has_fractions(y):
        return "it has fractions"
    n_values = y.nunique()
    is_varied = n_values >= _FEWEST_AMOUNTS and 2 * n_values > len(y)
    is_scattered = n_values > _MOST_SCATTERED_CLASSES and float(y.max()) - y.min() >= n_values
    if is_varied or is_scattered:
        return f"it has {counted(n_values, 'value')} in {counted(len(y), 'row')}"
    return None
