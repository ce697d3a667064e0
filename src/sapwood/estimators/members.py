"""A forest estimator's `estimators_`, and a `model_` that follows changes to that list."""

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

from sklearn.utils.validation import check_is_fitted

from .._core.predict.packed_tree import Packed
from ..data.schema import Schema
from ..models.compact import compact
from ..models.forest import Forest
from ..models.tree import Tree
from .inspection import OfTrees


class Draw(NamedTuple):
    """What repeats a tree's bootstrap sample. With no draws, it had none or it is not known."""

    seed: int = 0
    n_draws: int = 0
    number: int = 0


class OfMembers(OfTrees):
    """The list is made when first asked for. Until then, there is only the compact `Forest`."""

    _member: ClassVar[Any]
    _draws: list[Draw]  # for each of the trees of `model_`
    _estimators: list[Any]
    _voters: list[tuple[Tree, Draw]]  # the members' trees, when `model_` last agreed with them

    @property
    def model_(self) -> Forest:
        if "_estimators" in vars(self):
            self._follow_members()
        elif "model_" not in vars(self):
            raise AttributeError(f"This {type(self).__name__} has no model_ until it is fitted.")
        forest: Forest = vars(self)["model_"]
        return forest

    @model_.setter
    def model_(self, forest: Forest) -> None:
        self.__dict__["model_"] = forest
        self.__dict__.pop("_estimators", None)
        self.__dict__.pop("_voters", None)
        self._draws = [Draw()] * len(forest.trees)

    @property
    def estimators_(self) -> list[Any]:
        check_is_fitted(self)
        if "_estimators" not in vars(self):
            mine, trees = self.get_params(deep=False), list(self.model_.trees)
            shared = {name: mine[name] for name in self._member().get_params() if name in mine}
            shared |= {"class_weight": None} if "class_weight" in shared else {}
            self._voters = list(zip(trees, self._draws, strict=True))
            self._estimators = [self._member(**shared)._finish({"model_": tree}) for tree in trees]
        return self._estimators

    @estimators_.setter
    def estimators_(self, members: list[Any]) -> None:
        if not hasattr(members, "__len__"):
            raise ValueError(f"estimators_ must be a list, not {type(members).__name__}.")
        self._estimators = members
        if "model_" not in vars(self) and len(members):
            self._follow_members()  # for `classes_` and the like

    def __len__(self) -> int:
        return len(self._estimators if "_estimators" in vars(self) else self.model_.trees)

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

    def _forest_of(self, trees: Sequence[Tree]) -> Forest:
        for place, (member, tree) in enumerate(zip(self._estimators, trees, strict=True)):
            if not isinstance(tree, Tree) or tree.schema.task != self._task:
                library = type(member).__module__.partition(".")[0]
                raise ValueError(
                    f"estimators_[{place}] is {library}'s {type(member).__name__}, but a member "
                    f"must be a fitted tree of sapwood's, such as a {self._member.__name__}."
                )
        old = vars(self).get("model_")
        schema = trees[0].schema if old is None else old.schema
        for place, tree in enumerate(trees):
            if differences := _differences(schema, tree.schema):
                raise ValueError(
                    f"estimators_[{place}] differs from the forest in its "
                    f"{' and '.join(differences)}. Train it on the same columns, with categories "
                    "and classes declared alike."
                )
        # A member's tree lacks the targets that the forest kept for it.
        voters = vars(self).get("_voters", [])
        stored = {id(tree): old._trees[place] for place, (tree, _) in enumerate(voters) if old}
        return Forest._of(
            schema,
            [stored.get(id(tree)) or compact(tree._flat) for tree in trees],
            [Packed(tree._flat, 0) for tree in trees],
            self.voting if old is None else old.voting,
            self._impurity if old is None else old._impurity,
        )


def _differences(forest: Schema, member: Schema) -> list[str]:
    """Those that change what a tree's tests and leaves mean."""
    meaningful = ["kinds", "categories", "classes"]
    if forest.named and member.named:
        meaningful.append("feature_names")
    return [name for name in forest._differences(member) if name in meaningful]
