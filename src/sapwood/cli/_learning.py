"""The options that choose a learner and its pruner, and the estimator that they describe."""

import argparse
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, Any

from .._core.grow.scheduler import MISSING, NOMINAL_SPLITS
from .._core.rules.drop_conditions import ESTIMATES
from .._util import name_some
from ._common import listed

if TYPE_CHECKING:
    from ..estimators.base import Estimator

MODELS = {
    "c45": "C45Classifier",
    "id3": "ID3Classifier",
    "cart": "DecisionTreeClassifier",
    "forest": "RandomForestClassifier",
    "extra-trees": "ExtraTreesClassifier",
    "auto": "AutoForestClassifier",
    "id5r": "ID5RClassifier",
    "rules": "RuleClassifier",
}
_TREES = ("c45", "id3", "cart")
_REGRESSORS = {
    "cart": "DecisionTreeRegressor",
    "forest": "RandomForestRegressor",
    "extra-trees": "ExtraTreesRegressor",
    "auto": "AutoForestRegressor",
}
_DEFAULT_FOLDS, _DEFAULT_LEAF_ROWS = 5, 5  # of a regression tree


def _number_or_word(text: str) -> float | str:
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            pass
    return text


def _numbers_by_name(text: str) -> dict[str, float]:
    try:
        pairs = [item.rsplit("=", 1) for item in listed(text) if item]
        numbers = {name.strip(): float(number) for name, number in pairs}
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a list of NAME=NUMBER") from None
    if len(numbers) < len(pairs):
        raise argparse.ArgumentTypeError(f"{text!r} gives a name twice")
    return numbers


def _word_or_numbers(text: str) -> dict[str, float] | str:
    return _numbers_by_name(text) if "=" in text else text


def _value(kind: Any, metavar: str, help: str) -> dict[str, Any]:
    return {"type": kind, "metavar": metavar, "help": help}


def _choice(choices: Iterable[str], help: str) -> dict[str, Any]:
    return {"choices": list(choices), "help": help}


def _switch(value: bool, help: str) -> dict[str, Any]:
    return {"action": "store_const", "const": value, "help": help}


# How to parse each option. It sets the parameter of its own name, unless it is in `RENAMED`.
_Options = dict[str, dict[str, Any]]
_CRITERIA = ["gini", "entropy", "gain_ratio", "squared_error", "absolute_error", "poisson"]
_GROWTH: _Options = {
    "--criterion": _choice(_CRITERIA, "what a split is scored by"),
    "--class-weight": _value(
        _word_or_numbers, "W", "balanced, or A=2,B=1: what a row of each class counts as"
    ),
    "--monotonic": _value(
        _numbers_by_name, "A=1,B=-1", "A may only raise the prediction, and B only lower it"
    ),
    "--missing": _choice(MISSING, "which branch a missing value takes"),
    "--min-row-share": _value(
        float, "S", "fractional: divide no row into parts under S, such as 0.1"
    ),
    "--split-missing": {
        "action": argparse.BooleanOptionalAction,
        "help": "id5r, id3 with --missing separate: part known numbers from missing ones "
        "(default: yes)",
    },
    "--nominal-splits": _choice(["auto", *NOMINAL_SPLITS], "how categories are divided"),
    "--max-depth": _value(int, "N", "the most tests on a path"),
    "--max-leaf-nodes": _value(int, "N", "the most leaves; the best splits are made first"),
    "--min-samples-leaf": _value(int, "N", "the fewest rows in a leaf"),
    "--min-samples-split": _value(int, "N", "the fewest rows in a node that is split"),
    "--min-branch-weight": _value(
        float, "M", "c45: the fewest rows in two of a test's branches (default: 2)"
    ),
    "--min-gap": _value(float, "G", "c45, rules: part no values this close; Weka's J48 has 1e-5"),
    "--max-features": _value(
        _number_or_word, "N", "the features to try at a node: a count, a share, or sqrt"
    ),
    "--chi2-alpha": _value(float, "P", "split only where significant, as at 0.05"),
    "--chi2-correction": _switch(True, "allow for the thresholds tried"),
    "--feature-costs": _value(
        _numbers_by_name, "A=8,B=2", "prefer cheap features; those not named cost 1"
    ),
    "--cost-rule": _choice(["tan", "nunez"], "how a cost is set against a gain (default: tan)"),
    "--cost-weight": _value(float, "W", "nunez: how much costs count, from 0 to 1 (default: 1)"),
    "--window": _value(_number_or_word, "N", "start from a sample of N rows, or auto"),
    "--window-trials": _value(int, "N", "keep the best of N windows"),
    "--ccp-alpha": _value(float, "A", "prune by impurity, as scikit-learn does"),
    "--shrinkage": _value(
        _number_or_word, "S", "pull a tree's predictions towards the root's: such as 10, or cv"
    ),
    "--seed": _value(int, "N", "for everything drawn at random (default: 0)"),
    "--jobs": _value(int, "N", "the number of threads (default: all cores)"),
}
_OF_SINGLE_TREES = {"--split-missing", "--min-branch-weight", "--min-gap", "--shrinkage"}
_OF_SINGLE_TREES |= {"--window", "--window-trials"}
_FOREST: _Options = {
    "--trees": _value(int, "N", "the number of trees (default: 100; auto chooses)"),
    "--max-samples": _value(
        _number_or_word,
        "N",
        "the rows that each tree draws, or their share; a large file is then read in passes",
    ),
    "--max-time": _value(float, "SECONDS", "begin no tree after this long"),
    "--voting": _choice(
        ["soft", "hard"], "average the trees' probabilities (default), or count votes"
    ),
    "--keep-targets": _switch(True, "regression: for predict --quantiles"),
    "--quantile-pool": _value(
        _number_or_word, "N", "take quantiles from nodes of under N rows (default: auto)"
    ),
}
_RULES: _Options = {
    "--method": _choice(["c45", "simple"], "how rules are pruned (default: c45)"),
    "--estimate": _choice(ESTIMATES, "simple: how a rule's error rate is estimated"),
}
_PRUNER = ["none", "pep", "mep", "ebp", "mdl", "ccp", "rep", "rep_greedy"]
_PRUNER_HELP = (
    "pep: pessimistic error; mep: minimum error; ebp: C4.5's error-based; mdl: minimum description "
    "length; ccp: cost-complexity; rep: reduced error"
)
_PRUNING: _Options = {
    "--strict": _switch(True, "pep, mep: keep the subtree on a tie"),
    "--mep-m": _value(float, "M", "mep: what the priors weigh; more prunes more"),
    "--priors": _value(_word_or_numbers, "P", "mep: uniform, training or A=0.2,B=0.8"),
    "--confidence": _value(float, "CF", "ebp, rules: less prunes more (default: 0.25)"),
    "--no-raising": _switch(False, "ebp: do not raise subtrees"),
    "--alpha": _value(float, "A", "ccp: what a leaf costs (default: cross-validated)"),
    "--alpha-folds": _value(int, "N", "ccp: the folds that choose alpha (default: 10)"),
    "--alpha-cost": _choice(
        ["errors", "impurity"], "ccp: what alpha is set against (default: errors)"
    ),
    "--no-one-se": _switch(
        False, "ccp: take the fewest errors, not the smallest tree within a standard error"
    ),
    "--greedy": _switch(True, "rep: cut the best subtree first"),
    "--validation-fraction": _value(
        float, "F", "rep: the share of rows to prune by (default: a third)"
    ),
}
RENAMED = {
    "--monotonic": "monotonic_cst",
    "--seed": "random_state",
    "--jobs": "n_jobs",
    "--trees": "n_estimators",
    "--mep-m": "m",
    "--no-raising": "subtree_raising",
    "--alpha-folds": "cv",
    "--alpha-cost": "cost",
    "--no-one-se": "one_se",
}
_NEEDS = {
    "--chi2-correction": "--chi2-alpha",
    "--quantile-pool": "--keep-targets",
    "--cost-rule": "--feature-costs",
    "--cost-weight": "--feature-costs",
}


def _parameter_of(option: str) -> str:
    return RENAMED.get(option, option.removeprefix("--").replace("-", "_"))


def _add_options(group: Any, options: _Options, but: Collection[str] = ()) -> None:
    for option, how in options.items():
        if option not in but:
            group.add_argument(option, dest=option, **how)


def add_learning(parser: argparse.ArgumentParser, *, comparing: bool = False) -> None:
    """When `comparing`, there are only batch trees, and all the pruners run."""
    growth, pruning = parser.add_argument_group("growth"), parser.add_argument_group("pruning")
    help = "what to train (default: c45 for classes, and cart for an amount)"
    models = list(_TREES if comparing else MODELS)
    growth.add_argument("--model", dest="learner", choices=models, help=help)
    _add_task(growth)
    if not comparing:
        help = f"{_PRUNER_HELP} (default: ebp for c45, ccp in regression, else none)"
        pruning.add_argument("--pruner", choices=_PRUNER, help=help)
        _add_options(parser.add_argument_group("forest"), _FOREST)
        _add_options(parser.add_argument_group("rules"), _RULES)
    _add_options(growth, _GROWTH)
    _add_options(pruning, _PRUNING, ["--greedy"] if comparing else [])


def add_benchmarking(parser: argparse.ArgumentParser) -> None:
    """The options of a forest that scikit-learn has too."""
    growth = parser.add_argument_group("growth")
    models, help = ["forest", "extra-trees"], "what to compare (default: forest)"
    growth.add_argument("--model", dest="learner", choices=models, default="forest", help=help)
    _add_task(growth)
    _add_options(growth, {option: _FOREST[option] for option in ("--trees", "--max-samples")})
    _add_options(growth, _GROWTH, _OF_SINGLE_TREES)


def _add_task(group: Any) -> None:
    help = "whether the target is classes or an amount (default: as its values suggest)"
    group.add_argument("--task", choices=["classification", "regression"], help=help)


def add_pruning(parser: argparse.ArgumentParser) -> None:
    """For a tree that is already grown."""
    group = parser.add_argument_group("pruning")
    group.add_argument("--pruner", choices=_PRUNER[1:], required=True, help=_PRUNER_HELP)
    _add_options(group, _PRUNING, ["--validation-fraction"])
    _add_options(group, {option: _GROWTH[option] for option in ("--class-weight", "--seed")})


def given_options(arguments: argparse.Namespace) -> dict[str, Any]:
    values = vars(arguments)
    values = values | {"--model": values.get("learner"), "--pruner": values.get("pruner")}
    return {name: value for name, value in values.items() if name[0] == "-" and value is not None}


def _by_class(numbers: Any, classes: Iterable[Any]) -> Any:
    """Numbers by name, with each name as the class that it spells: 1 may be 1.0, and true True."""
    if not isinstance(numbers, dict):
        return numbers
    known = list(classes)
    labels: dict[Any, Any] = {str(label).casefold(): label for label in known}
    labels |= {label: label for label in known} | {str(label): label for label in known}
    found = {}
    for name, number in numbers.items():
        spellings = name, _number_or_word(name), name.casefold()
        found[next((labels[own] for own in spellings if own in labels), name)] = number
    return found


def pruning_parameters(
    arguments: argparse.Namespace, pruner: Any, classes: Iterable[Any]
) -> dict[str, Any]:
    """What the options set in this pruner."""
    given, known = given_options(arguments), pruner.get_params() if pruner else {}
    found = {_parameter_of(option): given[option] for option in _PRUNING if option in given}
    found = {name: value for name, value in found.items() if name in known}
    if "priors" in found:
        found["priors"] = _by_class(found["priors"], classes)
    return found


def make_estimator(arguments: argparse.Namespace, task: str) -> "Estimator":
    """What needs the classes is left to `complete`."""
    import sapwood

    kinds = _REGRESSORS if task == "regression" else MODELS
    given, learner = given_options(arguments), arguments.learner or next(iter(kinds))
    if learner not in kinds:
        raise ValueError("--task regression needs --model cart, forest, extra-trees or auto.")
    estimator: Estimator = getattr(sapwood, kinds[learner])(random_state=0, n_jobs=-1)
    where = " in regression" * (kinds is _REGRESSORS)
    own = _GROWTH | _FOREST | _RULES
    if learner == "rules":
        own["--confidence"] = _PRUNING["--confidence"]
    for option, needed in _NEEDS.items():
        if option in given and needed not in given:
            raise ValueError(f"{option} needs {needed}.")
    for option, value in given.items():
        name = _parameter_of(option) if option in own else "pruner"
        if option != "--model" and name not in estimator.get_params():
            raise ValueError(f"{option} does not apply to --model {learner}{where}.")
        if option != "--model" and name != "pruner":
            estimator.set_params(**{name: value})
    if "--max-samples" in given:
        estimator.set_params(bootstrap=True)
    needs_separate = given.get("--split-missing") and learner == "id3"
    if needs_separate and estimator.missing not in ("separate", "best_side"):
        raise ValueError("--split-missing needs --missing separate.")
    return estimator


def prune_regression_tree(
    estimator: "Estimator", arguments: argparse.Namespace, n_rows: int
) -> None:
    """The default, unless the options say how to prune.

    With heavy tails, leaves of one row chase outliers, and the standard error of the squared error
    is so large that the one-standard-error rule cuts nearly everything.
    """
    from ..prune import CCP

    given = given_options(arguments)
    if given.keys() & {"--pruner", "--ccp-alpha"}:
        return
    estimator.set_params(pruner=CCP(cv=_DEFAULT_FOLDS, one_se=False))
    if "--min-samples-leaf" not in given:
        estimator.set_params(min_samples_leaf=min(_DEFAULT_LEAF_ROWS, max(1, n_rows // 10)))


def make_pruner(chosen: Any, arguments: argparse.Namespace, classes: Iterable[Any]) -> Any:
    """From a pruner or its name, with the options' parameters."""
    from ..prune._names import find_pruner

    pruner = find_pruner(None if chosen == "none" else chosen)
    name = chosen if isinstance(chosen, str) else type(pruner).__name__.lower()
    parameters = pruning_parameters(arguments, pruner, classes)
    for option in given_options(arguments).keys() & _PRUNING:
        if _parameter_of(option) not in parameters:
            raise ValueError(f"{option} does not apply to --pruner {name}.")
    return pruner and pruner.set_params(**parameters)


def class_weight_option(arguments: argparse.Namespace, classes: list[Any]) -> Any:
    if (given := vars(arguments).get("--class-weight")) is None:
        return None
    if not classes:
        raise ValueError("--class-weight needs classes, and this is a regression.")
    weights = _by_class(given, classes)
    if isinstance(weights, str) and weights not in ("balanced", "balanced_subsample"):
        raise ValueError(
            f"--class-weight takes balanced, or a list such as A=2,B=1, not {given!r}."
        )
    if isinstance(weights, dict) and (strangers := [c for c in weights if c not in classes]):
        raise ValueError(
            f"--class-weight has {name_some(strangers)}, but the classes are {name_some(classes)}."
        )
    return weights


def named_classes(arguments: argparse.Namespace, classes: list[Any]) -> list[Any]:
    """Those in `--class-weight` that are not among these."""
    weights = _by_class(vars(arguments).get("--class-weight"), classes)
    names = [name for name in weights if name not in classes] if isinstance(weights, dict) else []
    return names if isinstance(classes[0], str) else list(map(_number_or_word, names))


def classes_of(y: Any) -> list[Any]:
    """With those that are declared and have no rows."""
    return list((y.cat.categories if y.dtype == "category" else y.unique()).tolist())


def complete(estimator: "Estimator", arguments: argparse.Namespace, classes: list[Any]) -> None:
    """Set the pruner and the class weights, whose options may name classes."""
    if (weights := class_weight_option(arguments, classes)) is not None:
        estimator.set_params(class_weight=weights)
    if "pruner" in estimator.get_params() and "pruner" in arguments:
        chosen = arguments.pruner or estimator.pruner or "none"
        estimator.set_params(pruner=make_pruner(chosen, arguments, classes))
