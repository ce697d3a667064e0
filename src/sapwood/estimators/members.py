"""A forest estimator's `estimators_`, and a `model_` that follows changes to that list."""

import operator
import zlib
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._core.grow.sampler import Sampler
from .._core.grow.scheduler import seed_of_tree
from .._core.predict.packed_tree import Packed
from .._core.util.parallel import Stop
from .._util import Array
from ..data.dataset import Dataset
from ..data.schema import Schema
from ..models.compact import Compact, compact, expand, with_classes
from ..models.forest import Forest
from ..models.multi_output import each_output, join_outputs
from ..models.tree import Tree
from .inspection import OfTrees
from .settings import feature_count

OTHER_ROWS = -1  # marks a tree that was grown on another table, before a warm start


class Draw(NamedTuple):
    """What repeats a tree's bootstrap sample. With no draws, it had none or it is not known."""

    seed: int = 0
    n_draws: int = 0  # or OTHER_ROWS
    number: int = 0


class Sampling(NamedTuple):
    """What a forest's trees drew their rows from. Pickles name this class."""

    n_rows: int  # that have weight
    weights: Array | None  # theirs, unless all are alike
    places: Array | None  # theirs among the given rows, unless all have weight
    checksum: int  # of their labels
    fingerprint: int | None = None  # of their features; 0.1.0 took none

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        weights = dataset._weights
        uneven = weights if weights.min() < weights.max() else None
        checksum = zlib.crc32(np.ascontiguousarray(dataset._labels).data)
        return cls(len(weights), uneven, dataset._rows, checksum, dataset._columns.checksum())

    def is_like(self, other: "Sampling") -> bool:
        if self is other:
            return True
        if self.fingerprint is None or other.fingerprint is None:
            other = other._replace(fingerprint=self.fingerprint)
        pairs: Iterator[tuple[Any, Any]] = zip(self, other, strict=True)
        return all(np.array_equal(mine, theirs) for mine, theirs in pairs)

    def count_draws(self, draws: Sequence[Draw]) -> Iterator[Array]:
        """For each tree, how often it drew each row. One that drew no sample has them all."""
        weights = np.ones(self.n_rows) if self.weights is None else self.weights
        ways = {(draw.seed, draw.n_draws) for draw in draws if draw.n_draws > 0}
        samplers = {(seed, n): Sampler(weights, seed, n, Stop()) for seed, n in ways}
        for seed, n_draws, number in draws:
            sampler = samplers.get((seed, n_draws))
            yield np.ones(self.n_rows) if sampler is None else sampler.count_draws(number)


class _Origin(NamedTuple):
    """What a member carries of its growth. It holds for as long as `tree` is its `model_`."""

    tree: Any
    draw: Draw
    sampling: Sampling | None


class _Lineup(NamedTuple):
    """A forest, and the sample of each of its trees."""

    forest: Any
    draws: list[Draw]


class OfMembers(OfTrees):
    """The list is made when first asked for, of members that share the compact `Forest`'s memory.

    What a fit gave stays in `vars` as `model_` and `_draws`. The properties of those names give it
    while the list has the same trees, and otherwise what follows from the list alone.
    """

    _member: ClassVar[Any]
    _sampling: Sampling
    _estimators: list[Any]
    _followed: tuple[list[Any], _Lineup]  # the latest other trees, to spare joining them again

    @property
    def model_(self) -> Any:
        """A `Forest`, or a `MultiOutput` of them."""
        return self._lineup().forest

    @model_.setter
    def model_(self, forest: Any) -> None:
        self.__dict__["model_"] = forest
        self.__dict__.pop("_estimators", None)
        self.__dict__.pop("_followed", None)
        self._draws = [Draw()] * len(each_output(forest)[0].trees)

    @property
    def _draws(self) -> list[Draw]:
        """For each of the trees of `model_`."""
        return self._lineup().draws

    @_draws.setter
    def _draws(self, draws: list[Draw]) -> None:
        self.__dict__["_draws"] = draws

    @property
    def estimators_(self) -> list[Any]:
        check_is_fitted(self)
        if "_estimators" not in vars(self):
            forest, draws = self._fitted_lineup()
            by_tree = zip(*(own.trees for own in each_output(forest)), strict=True)
            members = list(map(self._fitted_member, map(join_outputs, by_tree), draws))
            # Of threads that get here at once, all take the list of the first.
            self.__dict__.setdefault("_estimators", members)
        return self._estimators

    @estimators_.setter
    def estimators_(self, members: list[Any]) -> None:
        if not hasattr(members, "__len__"):
            raise ValueError(f"estimators_ must be a list, not {type(members).__name__}.")
        self._estimators = members
        if "model_" not in vars(self) and len(members):
            self._lineup()  # for `classes_` and the like

    @property
    def estimator(self) -> Any:
        """An unfitted tree with the forest's settings."""
        names = self._member._get_param_names()
        shared = {name: getattr(self, name) for name in names if hasattr(self, name)}
        return self._member(**shared | ({"class_weight": None} if "class_weight" in shared else {}))

    @property
    def estimator_(self) -> Any:
        """The same, once the forest is fitted."""
        check_is_fitted(self)
        return self.estimator

    @property
    def estimators_samples_(self) -> list[Array]:
        """For each tree, the rows that it drew, sorted. They are made anew from the seeds."""
        check_is_fitted(self)
        if not self._knows_samples():
            raise AttributeError(
                "estimators_samples_ is not known for trees that were grown on a Dask collection, "
                "by the first release, on other rows before a warm start, or outside this forest."
            )
        sampling = self._sampling
        rows = np.arange(sampling.n_rows) if sampling.places is None else sampling.places
        counts = sampling.count_draws(self._draws)
        return [np.repeat(rows.astype(np.int32), drawn.astype(np.intp)) for drawn in counts]

    def _knows_samples(self) -> bool:
        if "_sampling" not in vars(self):
            return False
        return not any(draw == Draw() or draw.n_draws == OTHER_ROWS for draw in self._draws)

    def _has(self, name: str) -> bool:
        if name != "estimators_samples_":
            return super()._has(name)
        try:
            return self._knows_samples()
        except ValueError:  # the members make no forest
            return False

    def _fitted_member(self, tree: Any, draw: Draw) -> Any:
        member = self.estimator
        if draw != Draw():
            member.random_state = seed_of_tree(draw.seed, draw.number)
        n_tried = feature_count(self.max_features, len(tree.schema.kinds))
        origin = _Origin(tree, draw, vars(self).get("_sampling"))
        return member._finish({"model_": tree, "max_features_": n_tried, "_origin": origin})

    def __len__(self) -> int:
        has_members = "_estimators" in vars(self)
        return len(self._estimators if has_members else each_output(self.model_)[0].trees)

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, index: int) -> Any:
        return self.estimators_[index]

    def __sklearn_is_fitted__(self) -> bool:
        return "model_" in vars(self) or "_estimators" in vars(self)

    def __getstate__(self) -> dict[str, Any]:
        fitted = {"_draws": self._draws} if self.__sklearn_is_fitted__() else {}
        state = super().__getstate__() | fitted
        return {name: state[name] for name in state if name not in ("_estimators", "_followed")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_draws" in state:
            # In the first release's pickles, a tree's number is its place.
            self._draws = [Draw(*(*draw, place)[:3]) for place, draw in enumerate(state["_draws"])]

    def _fitted_lineup(self) -> _Lineup:
        if "model_" not in vars(self):
            raise AttributeError(f"This {type(self).__name__} has no model_ until it is fitted.")
        return _Lineup(vars(self)["model_"], vars(self)["_draws"])

    def _lineup(self) -> _Lineup:
        if (members := vars(self).get("_estimators")) is None:
            return self._fitted_lineup()
        trees: list[Any] = [getattr(member, "model_", None) for member in members]
        if not trees:
            raise ValueError("estimators_ is empty, and a forest needs at least one tree.")
        if "model_" in vars(self) and _are_trees_of(trees, vars(self)["model_"]):
            return self._fitted_lineup()
        followed = vars(self).get("_followed")
        if followed is None or not _are_same(trees, followed[0]):
            forest = self._forest_of(members, trees)
            if "model_" not in vars(self):
                self._finish({"model_": forest, "_estimators": members})
            followed = trees, _Lineup(forest, list(map(self._draw_of, members)))
            self._followed = followed
        return followed[1]

    def _draw_of(self, member: Any) -> Draw:
        """It is known if the member's tree drew from the rows that this forest was fitted on."""
        origin: _Origin | None = vars(member).get("_origin")
        if origin is None or origin.tree is not member.model_:
            return Draw()
        sampling = vars(self).get("_sampling")
        if sampling is None or origin.sampling is None:
            is_known = origin.tree.schema is vars(self)["model_"].schema
        else:
            is_known = origin.sampling.is_like(sampling)
        return origin.draw if is_known else Draw()

    def _forest_of(self, members: Sequence[Any], trees: Sequence[Any]) -> Any:
        for place, (member, tree) in enumerate(zip(members, trees, strict=True)):
            if not isinstance(each_output(tree)[0], Tree) or tree.schema.task != self._task:
                library = type(member).__module__.partition(".")[0]
                raise ValueError(
                    f"estimators_[{place}] is {library}'s {type(member).__name__}, but a member "
                    f"must be a fitted tree of sapwood's, such as a {self._member.__name__}."
                )
        old = each_output(vars(self)["model_"]) if "model_" in vars(self) else ()
        schemas = [own.schema for own in old or each_output(trees[0])]
        for place, tree in enumerate(trees):
            if differences := _differences(schemas, [own.schema for own in each_output(tree)]):
                raise ValueError(
                    f"estimators_[{place}] differs from the forest in its "
                    f"{' and '.join(differences)}. Train it on the same columns, with categories "
                    "declared alike and no class that the forest lacks."
                )
        how = (old[0].voting, old[0]._impurity) if old else (self.voting, self._impurity)
        outputs = []
        for k, schema in enumerate(schemas):
            stored, packed = zip(
                *(_as_held(each_output(tree)[k], schema) for tree in trees), strict=True
            )
            outputs.append(Forest._of(schema, list(stored), list(packed), *how))
        return join_outputs(outputs)


def _as_held(tree: Tree, schema: Schema) -> tuple[Compact, Packed]:
    """What a forest holds of a tree. One that came from a forest brings its kept targets."""
    if len(tree.schema.classes) < len(schema.classes):
        stored = with_classes(compact(tree._flat), tree.schema, schema)
        return stored, Packed(expand(stored, schema), 0)
    return tree._in_forest or (compact(tree._flat), Packed(tree._flat, 0))


def _are_same(first: Sequence[object], second: Sequence[object]) -> bool:
    return len(first) == len(second) and all(map(operator.is_, first, second))


def _are_trees_of(trees: Sequence[Any], model: Any) -> bool:
    """Whether these are the forest's very own, in order and with all their outputs."""
    forests = each_output(model)
    stored = []
    for tree in trees:
        outputs = each_output(tree)
        held = getattr(outputs[0], "_in_forest", None)
        if held is None or len(outputs) != len(forests):
            return False
        stored.append(held[0])
    return _are_same(stored, forests[0]._trees)


def _differences(forest: list[Schema], member: list[Schema]) -> list[str]:
    """Between their outputs' schemas: those that change what a tree's tests and leaves mean."""
    if len(forest) != len(member):
        return ["number of outputs"]
    meaningful = ["kinds", "categories"]
    if not all(map(Schema._has_classes_of, forest, member)):
        meaningful.append("classes")
    if forest[0].named and member[0].named:
        meaningful.append("feature_names")
    found = {name for own in map(Schema._differences, forest, member) for name in own}
    return [name for name in sorted(found) if name in meaningful]
