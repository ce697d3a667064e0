"""The options that choose a learner and its pruner, and the estimator that they describe."""

import argparse
from typing import Any

from .._core.grow.scheduler import MISSING, NOMINAL_SPLITS
from .._core.rules.drop_conditions import ESTIMATES
from ._common import listed

MODELS = {
    "c45": "C45Classifier",
    "id3": "ID3Classifier",
    "cart": "DecisionTreeClassifier",
    "forest": "RandomForestClassifier",
    "extra-trees": "ExtraTreesClassifier",
    "id5r": "ID5RClassifier",
    "rules": "RuleClassifier",
}
_REGRESSORS = {
    "cart": "DecisionTreeRegressor",
    "forest": "RandomForestRegressor",
    "extra-trees": "ExtraTreesRegressor",
}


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


def _value(kind: Any, metavar: str, help: str | None = None) -> dict[str, Any]:
    return {"type": kind, "metavar": metavar, "help": help}


def _switch(value: bool, help: str) -> dict[str, Any]:
    return {"action": "store_const", "const": value, "help": help}


# Each option: the parameter that it sets, and how to parse it.
_Options = dict[str, tuple[str, dict[str, Any]]]
_GROWTH: _Options = {
    "--criterion": (
        "criterion",
        {
            "choices": [
                "gini",
                "entropy",
                "gain_ratio",
                "squared_error",
                "absolute_error",
                "poisson",
            ]
        },
    ),
    "--monotonic": (
        "monotonic_cst",
        _value(
            _numbers_by_name, "A=1,B=-1", "A may only raise the prediction, and B only lower it"
        ),
    ),
    "--missing": ("missing", {"choices": list(MISSING)}),
    "--min-row-share": (
        "min_row_share",
        _value(float, "S", "fractional: divide no row into parts under S, such as 0.1"),
    ),
    "--split-missing": (
        "split_missing",
        _switch(True, "id3, id5r: a test may part known numbers from missing ones"),
    ),
    "--nominal-splits": (
        "nominal_splits",
        {"choices": list(NOMINAL_SPLITS), "help": "shrunk, a forest's default, suits many values"},
    ),
    "--max-depth": ("max_depth", _value(int, "N")),
    "--max-leaf-nodes": ("max_leaf_nodes", _value(int, "N", "make the best splits first")),
    "--min-samples-leaf": ("min_samples_leaf", _value(int, "N")),
    "--min-branch-weight": ("min_branch_weight", _value(float, "M", "c45 (default: 2)")),
    "--max-features": ("max_features", _value(_number_or_word, "N", "or a fraction, or sqrt")),
    "--chi2-alpha": ("chi2_alpha", _value(float, "P", "split only where significant, as at 0.05")),
    "--chi2-correction": ("chi2_correction", _switch(True, "allow for the thresholds tried")),
    "--feature-costs": ("feature_costs", _value(_numbers_by_name, "A=8,B=2", "others cost 1")),
    "--cost-rule": ("cost_rule", {"choices": ["tan", "nunez"], "help": "default: tan"}),
    "--cost-weight": ("cost_weight", _value(float, "W", "nunez, from 0 to 1 (default: 1)")),
    "--window": ("window", _value(_number_or_word, "N", "grow from a window of N rows, or auto")),
    "--window-trials": ("window_trials", _value(int, "N", "keep the best of N")),
    "--ccp-alpha": ("ccp_alpha", _value(float, "A", "prune by impurity, as scikit-learn does")),
    "--seed": ("random_state", _value(int, "N", "default: 0")),
    "--jobs": ("n_jobs", _value(int, "N", "default: all cores")),
}
_FOREST: _Options = {
    "--trees": ("n_estimators", _value(int, "N", "default: 100")),
    "--voting": ("voting", {"choices": ["soft", "hard"]}),
    "--keep-targets": ("keep_targets", _switch(True, "regression: for predict --quantiles")),
}
_RULES: _Options = {
    "--method": ("method", {"choices": ["c45", "simple"], "help": "default: c45"}),
    "--estimate": ("estimate", {"choices": list(ESTIMATES), "help": "simple: a rule's error rate"}),
}
_PRUNER = ["none", "pep", "mep", "ebp", "mdl", "ccp", "rep", "rep_greedy"]
_PRUNING: _Options = {
    "--strict": ("strict", _switch(True, "pep, mep: keep the subtree on a tie")),
    "--mep-m": ("m", _value(float, "M", "mep: what the priors weigh; more prunes more")),
    "--priors": ("priors", _value(_word_or_numbers, "P", "mep: uniform, training or A=0.2,B=0.8")),
    "--confidence": (
        "confidence",
        _value(float, "CF", "ebp, rules: less prunes more (default: 0.25)"),
    ),
    "--no-raising": ("subtree_raising", _switch(False, "ebp: do not raise subtrees")),
    "--alpha": ("alpha", _value(float, "A", "ccp (default: cross-validated)")),
    "--alpha-folds": ("cv", _value(int, "N", "ccp (default: 10)")),
    "--alpha-cost": ("cost", {"choices": ["errors", "impurity"], "help": "ccp (default: errors)"}),
    "--no-one-se": ("one_se", _switch(False, "ccp: take the fewest errors, not the 1-SE tree")),
    "--greedy": ("greedy", _switch(True, "rep: cut the best subtree first")),
    "--validation-fraction": ("validation_fraction", _value(float, "F", "rep (default: a third)")),
}
_NEEDS = {
    "--chi2-correction": "--chi2-alpha",
    "--cost-rule": "--feature-costs",
    "--cost-weight": "--feature-costs",
}


def add_learning(parser: argparse.ArgumentParser, *, comparing: bool = False) -> None:
    """When `comparing`, there are only batch trees, and all the pruners run."""
    growth, pruning = parser.add_argument_group("growth"), parser.add_argument_group("pruning")
    models = [name for name in MODELS if not (comparing and name not in ("c45", "id3", "cart"))]
    growth.add_argument("--model", dest="learner", choices=models, help="default: c45")
    if not comparing:
        tasks = ["classification", "regression"]
        growth.add_argument(
            "--task", choices=tasks, help="regression takes cart (default), forest or extra-trees"
        )
    groups = [(growth, _GROWTH), (pruning, _PRUNING)]
    if not comparing:
        pruning.add_argument("--pruner", choices=_PRUNER, help="default: ebp for c45, else none")
        groups.append((parser.add_argument_group("forest"), _FOREST))
        groups.append((parser.add_argument_group("rules"), _RULES))
    for group, options in groups:
        for option, (_, how) in options.items():
            if not (comparing and option == "--greedy"):
                group.add_argument(option, dest=option, **how)


def given_options(arguments: argparse.Namespace) -> dict[str, Any]:
    values = vars(arguments)
    values = values | {"--model": values["learner"], "--pruner": values.get("pruner")}
    return {name: value for name, value in values.items() if name[0] == "-" and value is not None}


def pruning_parameters(arguments: argparse.Namespace, pruner: Any, y: Any) -> dict[str, Any]:
    """What the options set in this pruner."""
    given, known = given_options(arguments), pruner.get_params() if pruner else {}
    found = {name: given[o] for o, (name, _) in _PRUNING.items() if o in given and name in known}
    if isinstance(found.get("priors"), dict):
        labels = {str(label): label for label in y.unique().tolist()}
        found["priors"] = {labels.get(name, name): p for name, p in found["priors"].items()}
    return found


def make_estimator(arguments: argparse.Namespace) -> Any:
    """With its default pruner; see `set_pruner`."""
    import sapwood

    kinds = _REGRESSORS if vars(arguments).get("task") == "regression" else MODELS
    given, learner = given_options(arguments), arguments.learner or next(iter(kinds))
    if learner not in kinds:
        raise ValueError("--task regression needs --model cart, forest or extra-trees.")
    estimator = getattr(sapwood, kinds[learner])(random_state=0, n_jobs=-1)
    task = " in regression" * (kinds is _REGRESSORS)
    own = _GROWTH | _FOREST | _RULES
    if learner == "rules":
        own["--confidence"] = _PRUNING["--confidence"]
    for option, needed in _NEEDS.items():
        if option in given and needed not in given:
            raise ValueError(f"{option} needs {needed}.")
    for option, value in given.items():
        name = own.get(option, ("pruner",))[0]
        if option != "--model" and name not in estimator.get_params():
            raise ValueError(f"{option} does not apply to --model {learner}{task}.")
        if option != "--model" and name != "pruner":
            estimator.set_params(**{name: value})
    needs_separate = "--split-missing" in given and learner == "id3"
    if needs_separate and estimator.missing not in ("separate", "best_side"):
        raise ValueError("--split-missing needs --missing separate.")
    return estimator


def set_pruner(estimator: Any, arguments: argparse.Namespace, y: Any) -> None:
    from ..prune._names import find_pruner

    if "pruner" not in estimator.get_params():
        return
    name = arguments.pruner or estimator.pruner or "none"
    pruner = find_pruner(None if name == "none" else name)
    parameters = pruning_parameters(arguments, pruner, y)
    for option in given_options(arguments).keys() & _PRUNING:
        if _PRUNING[option][0] not in parameters:
            raise ValueError(f"{option} does not apply to --pruner {name}.")
    estimator.set_params(pruner=pruner and pruner.set_params(**parameters))
