"""A forest estimator's `estimators_`, and a `model_` that follows changes to that list."""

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
from ..models.compact import compact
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

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        weights = dataset._weights
        uneven = weights if weights.min() < weights.max() else None
        checksum = zlib.crc32(np.ascontiguousarray(dataset._labels).data)
        return cls(len(weights), uneven, dataset._rows, checksum)

    def is_like(self, other: "Sampling") -> bool:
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


class OfMembers(OfTrees):
    """The list is made when first asked for. Until then, there is only the compact `Forest`."""

    _member: ClassVar[Any]
    _draws: list[Draw]  # for each of the trees of `model_`
    _estimators: list[Any]
    _voters: list[tuple[Any, Draw]]  # the members' trees, when `model_` last agreed with them

    @property
    def model_(self) -> Any:
        """A `Forest`, or a `MultiOutput` of them."""
        if "_estimators" in vars(self):
            self._follow_members()
        elif "model_" not in vars(self):
            raise AttributeError(f"This {type(self).__name__} has no model_ until it is fitted.")
        return vars(self)["model_"]

    @model_.setter
    def model_(self, forest: Any) -> None:
        self.__dict__["model_"] = forest
        self.__dict__.pop("_estimators", None)
        self.__dict__.pop("_voters", None)
        self._draws = [Draw()] * len(each_output(forest)[0].trees)

    @property
    def estimators_(self) -> list[Any]:
        check_is_fitted(self)
        if "_estimators" not in vars(self):
            by_tree = zip(*(own.trees for own in each_output(self.model_)), strict=True)
            self._voters = list(zip(map(join_outputs, by_tree), self._draws, strict=True))
            self._estimators = [self._fitted_member(*voter) for voter in self._voters]
        return self._estimators

    @estimators_.setter
    def estimators_(self, members: list[Any]) -> None:
        if not hasattr(members, "__len__"):
            raise ValueError(f"estimators_ must be a list, not {type(members).__name__}.")
        self._estimators = members
        if "model_" not in vars(self) and len(members):
            self._follow_members()  # for `classes_` and the like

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
        self.model_  # noqa: B018 (it brings `_draws` up to date with `estimators_`)
        sampling = vars(self).get("_sampling")
        if sampling is None or any(d == Draw() or d.n_draws == OTHER_ROWS for d in self._draws):
            raise AttributeError(
                "estimators_samples_ is not known for trees that were grown on a Dask collection, "
                "by the first release, on other rows before a warm start, or outside this forest."
            )
        rows = np.arange(sampling.n_rows) if sampling.places is None else sampling.places
        counts = sampling.count_draws(self._draws)
        return [np.repeat(rows.astype(np.int32), drawn.astype(np.intp)) for drawn in counts]

    def _fitted_member(self, tree: Any, draw: Draw) -> Any:
        member = self.estimator
        if draw != Draw():
            member.random_state = seed_of_tree(draw.seed, draw.number)
        n_tried = feature_count(self.max_features, len(tree.schema.kinds))
        return member._finish({"model_": tree, "max_features_": n_tried})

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
        if "_estimators" in vars(self):
            self._follow_members()
        state = super().__getstate__()
        return {name: state[name] for name in state if name not in ("_estimators", "_voters")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_draws" in state:
            # In the first release's pickles, a tree's number is its place.
            self._draws = [Draw(*(*draw, place)[:3]) for place, draw in enumerate(state["_draws"])]

    def _follow_members(self) -> None:
        """Rebuild the forest, if the members' trees are no longer those that it was made of."""
        members, voters = self._estimators, vars(self).get("_voters", [])
        trees: list[Any] = [getattr(member, "model_", None) for member in members]
        if not trees:
            raise ValueError("estimators_ is empty, and a forest needs at least one tree.")
        if list(map(id, trees)) == [id(tree) for tree, _ in voters]:
            return
        forest, known = self._forest_of(trees), {id(tree): draw for tree, draw in voters}
        if "model_" not in vars(self):
            self._finish({"model_": forest})
        draws = [known.get(id(tree), Draw()) for tree in trees]
        voters = list(zip(trees, draws, strict=True))
        self.__dict__.update(model_=forest, _draws=draws, _estimators=members, _voters=voters)

    def _forest_of(self, trees: Sequence[Any]) -> Any:
        for place, (member, tree) in enumerate(zip(self._estimators, trees, strict=True)):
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
                    "and classes declared alike."
                )
        # A member's tree lacks the targets that the forest kept for it.
        places = {id(tree): place for place, (tree, _) in enumerate(vars(self).get("_voters", []))}
        how = (old[0].voting, old[0]._impurity) if old else (self.voting, self._impurity)
        outputs = []
        for k, schema in enumerate(schemas):
            flats = [each_output(tree)[k]._flat for tree in trees]
            stored = [
                old[k]._trees[places[id(tree)]] if id(tree) in places else compact(flat)
                for tree, flat in zip(trees, flats, strict=True)
            ]
            outputs.append(Forest._of(schema, stored, [Packed(flat, 0) for flat in flats], *how))
        return join_outputs(outputs)


def _differences(forest: list[Schema], member: list[Schema]) -> list[str]:
    """Between their outputs' schemas: those that change what a tree's tests and leaves mean."""
    if len(forest) != len(member):
        return ["number of outputs"]
    meaningful = ["kinds", "categories", "classes"]
    if forest[0].named and member[0].named:
        meaningful.append("feature_names")
    found = {name for own in map(Schema._differences, forest, member) for name in own}
    return [name for name in sorted(found) if name in meaningful]
