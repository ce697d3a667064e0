"""What the estimators of a forest share."""

import contextlib
from collections.abc import Iterator
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
import pandas as pd
from sklearn.ensemble._bagging import BaseBagging
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from .._core.grow.scheduler import seed_of_tree
from .._progress import showing_progress
from .._util import Array
from ..models.forest import Forest
from ..models.multi_output import MultiOutput
from ..training.bootstrap import Draw, Sampling
from ..training.forest import FittedForest, ForestFit
from ..training.grower import feature_count
from ..training.out_of_bag import TrainingRows
from ..training.source_passes import fit_on_any
from ..training.unfinished import Unfinished
from .base import Estimator, bagging_of, fitted_model, schema_facts, set_fitted, settings_of
from .base_tree import BatchTree, decision_paths, expected_cost
from .members import Members, Origin, join_members


class BaseForest(Estimator):
    _fixed_settings: ClassVar = {"algorithm": "forest"}
    # So that `groups` for a splitter such as GroupKFold needs no word about the forest.
    __metadata_request__fit: ClassVar = {"groups": False}
    _member_class: ClassVar[type[BatchTree]]
    _members: Members | list[BatchTree]  # a bare list, while an unfitted forest is being filled

    n_outputs_: int
    oob_score_: float
    oob_importances_: Array

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Train on a table and its labels, on a `Dataset`, or on a source and a column's name.

        A source is a path, an Arrow dataset, a polars `LazyFrame` or a DuckDB relation. With
        `max_samples`, a large one is read in passes. A failed fit changes nothing.

        `groups` labels rows that belong together, such as a patient's, or names such a column. A
        tree then draws whole groups, and the out-of-bag figures are for groups that it never saw.
        """
        with fitting(self) as fit:
            return set_forest(self, fit_on_any(X, y, sample_weight, fit, groups))

    @property
    def model_(self) -> Any:
        """A `Forest`, or a `MultiOutput` of them."""
        return current_forest(self).model

    @model_.setter
    def model_(self, model: Forest | MultiOutput) -> None:
        self._members = Members(FittedForest.without_samples(model))
        self.__dict__.pop("_oob_curve", None)

    @property
    def estimators_(self) -> list[Any]:
        check_is_fitted(self)
        members = self._members
        return members.listed(self._make_member) if isinstance(members, Members) else members

    @estimators_.setter
    def estimators_(self, listed: list[Any]) -> None:
        if not hasattr(listed, "__len__"):
            raise ValueError(f"estimators_ must be a list, not {type(listed).__name__}.")
        if isinstance(members := vars(self).get("_members"), Members):
            self._members = Members(members.fitted, listed)
        elif len(listed):
            fitted = _from_members(self, listed)
            set_fitted(self, fitted.model, {"_members": Members(fitted, listed)})
        else:
            self._members = listed

    @property
    def estimator(self) -> Any:
        """An unfitted tree with the forest's settings."""
        own = vars(self) | dict(self._fixed_settings)
        own.pop("class_weight", None)  # the forest has weighed the rows
        names = self._member_class._get_param_names()
        return self._member_class(**{name: own[name] for name in names if name in own})

    @property
    def estimator_(self) -> Any:
        """The same, once the forest is fitted."""
        check_is_fitted(self)
        return self.estimator

    @property
    def estimators_samples_(self) -> list[Array]:
        """For each tree, the rows that it drew, sorted. They are made anew from the seeds."""
        fitted = current_forest(self)
        if fitted.sampling is None or not fitted.knows_samples:
            raise AttributeError(
                "estimators_samples_ is not known for trees that were grown on a Dask collection, "
                "on weighted rows in passes, before it was recorded, on other rows before a warm "
                "start, or outside this forest."
            )
        return fitted.sampling.samples(fitted.draws)

    @property
    def feature_importances_(self) -> Array:
        """The mean of the trees' shares of the impurity that each feature removes."""
        return np.asarray(fitted_model(self).feature_importances)

    @property
    def shap_baseline(self) -> Any:
        """What a row's `shap_values` are added to: a number, or one for each class."""
        return fitted_model(self).shap_baseline

    def shap_values(self, X: Any, *, n_jobs: int | None = -1) -> Any:
        """What each feature adds to each row's prediction. See `Forest.shap_values`."""
        return fitted_model(self).shap_values(X, n_jobs=n_jobs)

    def oob_curve(self) -> pd.DataFrame:
        """Whether more trees would help: the out-of-bag loss of the first 1, 2, 3... trees.

        It needs `oob_score=True`, and is measured during the fit, on up to 20,000 rows.

        Returns
        -------
        DataFrame
            By `n_trees`: the `loss`, which is the mean squared error or the Brier score before any
            calibration; a classifier's `error` rate; and the `n_rows` that some tree left out.
        """
        fitted, curve = current_forest(self), vars(self).get("_oob_curve")
        if curve is None or not self._is_as_fitted():
            raise ValueError(
                "oob_curve needs a fit on one output with oob_score=True that gave a score, and "
                "the trees of that fit."
            )
        columns = {"loss": curve[:, 1], "error": curve[:, 2], "n_rows": curve[:, 0].astype(int)}
        if fitted.model.schema._regression:
            del columns["error"]
        return pd.DataFrame(columns, pd.RangeIndex(1, len(curve) + 1, name="n_trees"))

    def predict_trees(self, X: Any) -> Array:
        """Each tree's values as (rows, trees), or its probabilities as (rows, trees, classes)."""
        return one_output(self, "predict_trees").predict_trees(X, n_jobs=self.n_jobs)

    def partial_dependence(
        self, X: Any, feature: Any, grid: Any = None, *, n_jobs: int | None = -1
    ) -> pd.DataFrame:
        """The mean prediction with a feature set to each value. See `Forest.partial_dependence`."""
        found: pd.DataFrame = fitted_model(self).partial_dependence(X, feature, grid, n_jobs=n_jobs)
        return found

    def expected_cost(self, X: Any, feature_costs: Any = None) -> Array:
        """What it costs to classify each row: by these costs, or else by the estimator's own."""
        return expected_cost(self, X, feature_costs)

    def decision_path(self, X: Any) -> tuple[Any, Array]:
        """A CSR matrix with a 1 for each node on each row's way, and where each tree's begin."""
        return decision_paths(self, X)

    def __getattr__(self, name: str) -> Any:
        """A forest that is filled tree by tree has what its members' schema says."""
        members = vars(self).get("_members")
        if (
            name.endswith("_")
            and not name.startswith("_")
            and isinstance(members, list)
            and members
        ):
            facts = schema_facts(current_forest(self).model)
            if name in facts:
                return facts[name]
        return object.__getattribute__(self, name)  # which raises the usual error

    def __len__(self) -> int:
        check_is_fitted(self)
        return len(self._members)

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, index: int) -> Any:
        return self.estimators_[index]

    def __sklearn_is_fitted__(self) -> bool:
        return "_members" in vars(self)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if state.pop("_members", None) is None:
            return state
        fitted = current_forest(self)
        if not self._is_as_fitted():
            state.pop("_oob_curve", None)
        state = schema_facts(fitted.model) | state
        state |= {"model_": fitted.model, "_draws": list(map(tuple, fitted.draws))}
        if fitted.sampling is not None:
            state["_sampling"] = tuple(fitted.sampling)
        if (rows := fitted.training_rows) is not None:
            state["_training_rows"] = tuple(rows._replace(draws=list(map(tuple, rows.draws))))
        if fitted.unfinished is not None:
            state["_unfinished"] = tuple(fitted.unfinished)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "model_" in state:
            self._members = Members(_take_forest(self.__dict__))

    def _is_as_fitted(self) -> bool:
        """Or else `estimators_` has been changed."""
        return (
            isinstance(self._members, Members) and self._members.current() is self._members.fitted
        )

    def _has(self, name: str) -> bool:
        if name != "estimators_samples_":
            return super()._has(name)
        try:
            return current_forest(self).knows_samples
        except ValueError:  # it is not fitted, or the members make no forest
            return False

    def _make_member(self, origin: Origin) -> BatchTree:
        member: BatchTree = self.estimator
        if origin.draw != Draw():
            member.random_state = seed_of_tree(origin.draw.seed, origin.draw.number)
        n_tried = feature_count(member.max_features, len(origin.tree.schema.kinds))
        facts = {"model_": origin.tree, "max_features_": n_tried, "_origin": origin}
        if getattr(self, "voting", "soft") == "hard":
            facts["_votes_hard"] = True
        return set_fitted(member, origin.tree, facts)


# A tool such as forestci reads `estimators_samples_` only of a bagging. Of any other ensemble that
# is not scikit-learn's own forest, it silently takes no row to have been drawn.
BaseBagging.register(BaseForest)

AnyForest = TypeVar("AnyForest", bound=BaseForest)


@contextlib.contextmanager
def fitting(forest: BaseForest) -> Iterator[ForestFit]:
    """With `warm_start`, Ctrl-C leaves the estimator with the trees that were finished."""
    fit = ForestFit(settings_of(forest), bagging_of(forest), warm_forest(forest))
    try:
        with showing_progress(bool(fit.bagging.verbose)):
            yield fit
    except KeyboardInterrupt:
        if forest.warm_start and (fitted := fit.so_far()) is not None:
            set_forest(forest, fitted)
        raise


def warm_forest(forest: BaseForest) -> FittedForest | None:
    """What the next fit adds to, if anything."""
    is_warm = forest.warm_start and forest.__sklearn_is_fitted__() and len(forest)
    return current_forest(forest) if is_warm else None


def current_forest(forest: BaseForest) -> FittedForest:
    """What the fit gave or, if `estimators_` has been changed, what follows from that list."""
    if (members := vars(forest).get("_members")) is None:
        raise NotFittedError(f"This {type(forest).__name__} has no model_ until it is fitted.")
    return members.current() if isinstance(members, Members) else _from_members(forest, members)


def one_output(forest: BaseForest, work: str) -> Forest:
    if isinstance(model := current_forest(forest).model, MultiOutput):
        raise ValueError(model._refusal(work))
    return model


def set_forest(forest: AnyForest, fitted: FittedForest) -> AnyForest:
    return set_fitted(forest, fitted.model, {"_members": Members(fitted), **fitted.facts})


def _from_members(forest: BaseForest, members: list[BatchTree]) -> FittedForest:
    settings, voting = settings_of(forest), getattr(forest, "voting", "soft")
    model = join_members(members, settings.task, voting, settings.impurity)
    return FittedForest.without_samples(model)


def _take_forest(state: dict[str, Any]) -> FittedForest:
    """Remove it from a pickle's state."""
    fitted = FittedForest.without_samples(state.pop("model_"))
    draws = []
    for place, draw in enumerate(state.pop("_draws", fitted.draws)):
        # In the oldest pickles, a tree's number is its place.
        draws.append(Draw(*draw) if len(draw) == 3 else Draw(draw[0], draw[1], place))
    sampling, rows = state.pop("_sampling", None), state.pop("_training_rows", None)
    unfinished = state.pop("_unfinished", None)
    return FittedForest(
        fitted.model,
        draws,
        sampling and Sampling(*sampling),
        rows and TrainingRows(*rows),
        unfinished=unfinished and Unfinished(*unfinished),
    )
