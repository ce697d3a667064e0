"""The settings of a fit, checked as far as they can be without the rows.

A field has the name of the estimators' parameter, whose docstring says what it does. Its default
serves the estimators that lack the parameter, and the files that were saved before it was added.
"""

import numbers
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from sklearn.utils import check_random_state

from .._core.criteria.registry import CRITERIA, criteria_for
from .._core.grow.scheduler import MISSING, NOMINAL_SPLITS
from .._util import Array, check_choice, check_flag, check_integer, check_number, option
from ..prune._base import Pruner
from ..prune._names import find_pruner

ClassWeight = str | Mapping[Any, float] | Sequence[Mapping[Any, float]] | None
Seed = int | np.random.RandomState | None

_C45_CRITERIA = ("gain_ratio", "entropy", "log_loss")
_USUAL_SPLITS = {"cart": "binary", "id3": "multiway", "c45": "multiway", "forest": "shrunk"}
_MOST_TREES = 1_000_000


@dataclass(frozen=True, kw_only=True, eq=False)
class GrowthSettings:
    """How a tree is grown, alone or in a forest."""

    algorithm: Literal["cart", "id3", "c45", "forest"]
    task: str
    criterion: str
    splitter: str = "best"
    max_depth: int | None = None
    min_samples_split: float = 2
    min_samples_leaf: float = 1
    min_weight_fraction_leaf: float = 0.0
    min_branch_weight: float = 0.0
    min_gap: float = 0.0
    max_features: float | str | None = None
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    ccp_alpha: float = 0.0
    pruner: str | Pruner | None = None
    shrinkage: float | str | None = None
    class_weight: ClassWeight = None
    missing: str = "best_side"
    split_missing: bool | str = False
    min_row_share: float = 0.0
    nominal_splits: str = "binary"
    feature_costs: Mapping[str, float] | Sequence[float] | None = None
    cost_rule: str = "tan"
    cost_weight: float = 1.0
    chi2_alpha: float | None = None
    chi2_correction: bool = False
    window: int | str | None = None
    window_trials: int = 1
    monotonic_cst: Mapping[str, int] | Sequence[int] | None = None
    random_state: Seed = None
    unknown: str = "missing"
    categorical_features: Sequence[str | int] | None = None
    n_jobs: int | None = None

    def __post_init__(self) -> None:
        self._check_choices()
        self._check_sizes()
        self._check_scoring()
        self._check_window()
        self._check_shrinkage()

    @property
    def is_c45(self) -> bool:
        return self.algorithm == "c45"

    @property
    def is_stand_in(self) -> bool:
        """Whether it follows scikit-learn: it takes several outputs, and drops unused classes."""
        return self.algorithm in ("cart", "forest")

    @property
    def impurity(self) -> str:
        """What the finished model records."""
        return CRITERIA[self.criterion].measure

    @property
    def nominal_kind(self) -> str:
        """How an ordinary text column is split, which is never "auto"."""
        return (
            _USUAL_SPLITS[self.algorithm] if self.nominal_splits == "auto" else self.nominal_splits
        )

    @property
    def nominal_rule(self) -> str:
        """`nominal_splits`, but for a forest "auto" is just "shrunk"."""
        return self.nominal_kind if self.algorithm == "forest" else self.nominal_splits

    def _check_choices(self) -> None:
        criteria = _C45_CRITERIA if self.is_c45 else criteria_for(self.task)
        check_choice("criterion", self.criterion, criteria)
        check_choice("splitter", self.splitter, ("best", "random"))
        check_choice("missing", self.missing, MISSING)
        check_choice("nominal_splits", self.nominal_splits, ("auto", *NOMINAL_SPLITS))
        check_choice("unknown", self.unknown, ("missing", "error"))
        find_pruner(self.pruner)
        needs_classes = self.missing == "most_common_in_class" or self.nominal_splits == "grouped"
        if needs_classes and self.task == "regression":
            raise ValueError(
                "missing='most_common_in_class' and nominal_splits='grouped' need classes."
            )
        asks_to_split = allows_missing_tests(self.split_missing) and self.split_missing != "auto"
        if asks_to_split and self.missing not in ("separate", "best_side"):
            raise ValueError(
                f"split_missing=True needs missing='separate', not {self.missing!r}, which leaves "
                "no missing values to split off."
            )

    def _check_sizes(self) -> None:
        if self.max_depth is not None:
            check_integer("max_depth", self.max_depth, 1)
        if self.max_leaf_nodes is not None:
            check_integer("max_leaf_nodes", self.max_leaf_nodes, 2)
        _check_rows("min_samples_split", self.min_samples_split, 2)
        _check_rows("min_samples_leaf", self.min_samples_leaf, 1)
        _check_share("min_weight_fraction_leaf", self.min_weight_fraction_leaf, 0.5)
        _check_share("min_row_share", self.min_row_share, 1)
        for name in ("min_branch_weight", "min_gap", "min_impurity_decrease", "ccp_alpha"):
            check_number(name, getattr(self, name), 0)
        if isinstance(self.max_features, str):
            check_choice("max_features, if text,", self.max_features, ("sqrt", "log2"))
        elif self.max_features is not None and not is_fraction(self.max_features):
            check_integer("max_features", self.max_features, 1)
        elif self.max_features is not None and not 0 < self.max_features <= 1:
            raise ValueError(
                "max_features must be an integer or a fraction in (0, 1], "
                f"not {self.max_features!r}."
            )

    def _check_scoring(self) -> None:
        check_choice("cost_rule", self.cost_rule, ("tan", "nunez"))
        _check_share("cost_weight", self.cost_weight, 1)
        check_flag("chi2_correction", self.chi2_correction)
        alpha = self.chi2_alpha
        if alpha is not None and not 0 < check_number("chi2_alpha", alpha, 0) <= 1:
            raise ValueError(f"chi2_alpha must be None, or above 0 and at most 1, not {alpha!r}.")

    def _check_window(self) -> None:
        n_trials = check_integer("window_trials", self.window_trials, 1)
        if isinstance(self.window, str):
            check_choice("window, if text,", self.window, ("auto",))
        elif self.window is not None:
            check_integer("window, unless None or 'auto',", self.window, 1)
        elif n_trials > 1:
            raise ValueError("window_trials needs a window, such as window='auto'.")

    def _check_shrinkage(self) -> None:
        if isinstance(self.shrinkage, str):
            check_choice(f"{option('shrinkage')}, if text,", self.shrinkage, ("cv",))
        elif self.shrinkage is not None:
            check_number(option("shrinkage"), self.shrinkage, 0)
        if self.shrinkage and self.monotonic_cst is not None:
            raise ValueError(f"{option('shrinkage')} could break {option('monotonic_cst')}.")


@dataclass(frozen=True, kw_only=True, eq=False)
class Bagging:
    """What a forest adds: how many trees, the rows that each draws, and what is kept or scored."""

    n_estimators: int = 100
    bootstrap: bool = True
    max_samples: float | None = None
    max_time: float | None = None
    oob_score: bool | Callable[[Array, Array], float] = False
    oob_importance: bool = False
    voting: str = "soft"
    keep_targets: bool = False
    quantile_pool: int | str = 1
    warm_start: bool = False
    verbose: int = 0

    def __post_init__(self) -> None:
        if check_integer("n_estimators", self.n_estimators, 1) > _MOST_TREES:
            raise ValueError(
                f"A forest takes up to {_MOST_TREES:,} trees, not {self.n_estimators:,}."
            )
        check_choice("voting", self.voting, ("soft", "hard"))
        for name in ("bootstrap", "oob_importance", "keep_targets", "warm_start", "verbose"):
            check_flag(name, getattr(self, name))
        if not callable(self.oob_score):
            check_flag("oob_score", self.oob_score)
        if not self.bootstrap and (self.oob_score or self.oob_importance):
            raise ValueError("oob_score and oob_importance need bootstrap=True.")
        if isinstance(self.quantile_pool, str):
            check_choice("quantile_pool, if text,", self.quantile_pool, ("auto",))
        else:
            check_integer(option("quantile_pool"), self.quantile_pool, 1)
        if self.max_time is not None:
            check_number(option("max_time"), self.max_time, 0)
        if self.max_samples is None:
            return
        if not self.bootstrap:
            raise ValueError("max_samples needs bootstrap=True.")
        if is_fraction(self.max_samples) and self.max_samples > 0:
            check_number("max_samples", self.max_samples, 0)
        else:
            check_integer("max_samples, unless a positive float,", self.max_samples, 1)

    @property
    def chooses_pool(self) -> bool:
        return isinstance(self.quantile_pool, str)


def is_fraction(value: object) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, numbers.Integral)


def allows_missing_tests(split_missing: bool | str) -> bool:
    """Read `split_missing`, where missing values are a category of their own."""
    if isinstance(split_missing, str):
        check_choice("split_missing, if text,", split_missing, ("auto",))
        return True
    return check_flag("split_missing", split_missing)


def member_seed(random_state: Seed) -> int | None:
    """The 64-bit seed of a forest's tree, if it is one. Those are too large for NumPy's seeds."""
    is_one = isinstance(random_state, numbers.Integral) and 2**32 <= int(random_state) < 2**64
    return int(random_state) if is_one else None  # type: ignore[arg-type]


def random_stream(random_state: Seed) -> np.random.RandomState:
    if (seed := member_seed(random_state)) is not None:
        return np.random.RandomState(divmod(seed, 2**32))
    stream: np.random.RandomState = check_random_state(random_state)
    return stream


def draw_seed(random_state: Seed) -> int:
    """For the core's own random numbers."""
    seed = member_seed(random_state)
    return seed or int(random_stream(random_state).randint(2**63, dtype=np.uint64))


def _check_share(name: str, value: float, most: float) -> None:
    if check_number(name, value, 0) > most:
        raise ValueError(f"{name} must be from 0 to {most}, not {value}.")


def _check_rows(name: str, value: float, least: int) -> None:
    if is_fraction(value) and 0 < value <= 1:
        return
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or value < least:
        raise ValueError(
            f"The {name!r} parameter must be an int in the range [{least}, inf) or a float in the "
            f"range (0.0, 1.0], not {value!r}."
        )
