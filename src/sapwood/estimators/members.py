"""A forest's `estimators_`, and the model that follows changes to that list."""

import dataclasses
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from .._core.predict.packed_tree import Packed
from ..data.schema import Schema
from ..models.compact import Compact, compact, expand, with_classes
from ..models.forest import Forest
from ..models.multi_output import MultiOutput, each_output, join_outputs
from ..models.tree import Tree
from ..training.bootstrap import Draw, Sampling  # the pickles of 0.1.0 look for both here
from ..training.forest import FittedForest
from .base_tree import BatchTree


class Origin(NamedTuple):
    """What a member carries of its growth. It holds for as long as `tree` is its `model_`."""

    tree: Tree | MultiOutput
    draw: Draw
    sampling: Sampling | None


class Members:
    """What a fit gave, and the list of its trees' estimators, which the user may change.

    The list is made when first asked for, of members that share the compact forest's memory.
    Reading never changes what the fit gave, so members that come back have lost nothing.
    """

    def __init__(self, fitted: FittedForest, listed: list[BatchTree] | None = None) -> None:
        self.fitted = fitted
        self._made: dict[str, list[BatchTree]] = {} if listed is None else {"list": listed}
        self._joined: tuple[list[Any], FittedForest] | None = None  # the latest other trees

    def __len__(self) -> int:
        return len(self._made.get("list", self.fitted.draws))

    def listed(self, make_member: Callable[[Origin], BatchTree]) -> list[BatchTree]:
        if "list" not in self._made:
            by_tree = zip(*(own.trees for own in self.fitted.outputs), strict=True)
            members = [
                make_member(Origin(join_outputs(outputs), draw, self.fitted.sampling))
                for outputs, draw in zip(by_tree, self.fitted.draws, strict=True)
            ]
            self._made.setdefault("list", members)  # threads that race all take the first one's
        return self._made["list"]

    def current(self) -> FittedForest:
        """The forest of the trees that are listed now."""
        if (members := self._made.get("list")) is None:
            return self.fitted
        trees = [getattr(member, "model_", None) for member in members]
        if _are_trees_of(trees, self.fitted):
            return self.fitted
        joined = self._joined
        if joined is None or not _are_same(trees, joined[0]):
            first = self.fitted.outputs[0]
            model = join_members(
                members, first.schema.task, first.voting, first._impurity, self.fitted.schemas
            )
            if isinstance(model, Forest):
                model = model._calibrated(first.power)
            draws = list(map(self._draw_of, members))
            fitted = dataclasses.replace(self.fitted, model=model, draws=draws, unfinished=None)
            joined = self._joined = trees, fitted
        return joined[1]

    def _draw_of(self, member: BatchTree) -> Draw:
        """It is known if the member's tree drew from the rows that this forest was fitted on."""
        origin: Origin | None = vars(member).get("_origin")
        if origin is None or origin.tree is not member.model_:
            return Draw()
        if self.fitted.sampling is None or origin.sampling is None:
            is_known = origin.tree.schema is self.fitted.model.schema
        else:
            is_known = origin.sampling.is_like(self.fitted.sampling)
        return origin.draw if is_known else Draw()


def join_members(
    members: Sequence[BatchTree],
    task: str,
    voting: str,
    impurity: str,
    schemas: Sequence[Schema] = (),
) -> Forest | MultiOutput:
    """`schemas` has the forest's for each output; by default they are the first member's."""
    if not len(members):
        raise ValueError("estimators_ is empty, and a forest needs at least one tree.")
    by_member = [_outputs(place, member, task) for place, member in enumerate(members)]
    schemas = schemas or [tree.schema for tree in by_member[0]]
    for place, trees in enumerate(by_member):
        if differences := _differences(schemas, [tree.schema for tree in trees]):
            raise ValueError(
                f"estimators_[{place}] differs from the forest in its "
                f"{' and '.join(differences)}. Train it on the same columns, with categories "
                "declared alike and no class that the forest lacks."
            )
    outputs = []
    for k, schema in enumerate(schemas):
        stored, packed = zip(*(_as_held(trees[k], schema) for trees in by_member), strict=True)
        outputs.append(Forest._of(schema, list(stored), list(packed), voting, impurity))
    return join_outputs(outputs)


def _outputs(place: int, member: BatchTree, task: str) -> tuple[Tree, ...]:
    outputs = each_output(getattr(member, "model_", None))
    if not isinstance(outputs[0], Tree) or outputs[0].schema.task != task:
        library = type(member).__module__.partition(".")[0]
        example = "DecisionTreeRegressor" if task == "regression" else "DecisionTreeClassifier"
        raise ValueError(
            f"estimators_[{place}] is {library}'s {type(member).__name__}, but a member must be a "
            f"fitted tree of sapwood's, such as a {example}."
        )
    if outputs[0]._shrinkage:
        raise ValueError(f"estimators_[{place}] has shrinkage, which a forest's trees cannot.")
    return outputs


def _as_held(tree: Tree, schema: Schema) -> tuple[Compact, Packed]:
    """What a forest holds of a tree. One that came from a forest brings its kept targets."""
    if len(tree.schema.classes) < len(schema.classes):
        stored = with_classes(compact(tree._flat), tree.schema, schema)
        return stored, Packed(expand(stored, schema), 0)
    return tree._in_forest or (compact(tree._flat), Packed(tree._flat, 0))


def _are_same(first: Sequence[object], second: Sequence[object]) -> bool:
    return len(first) == len(second) and all(map(operator.is_, first, second))


def _are_trees_of(trees: Sequence[Any], fitted: FittedForest) -> bool:
    """Whether these are the forest's very own, in order and with all their outputs."""
    stored = []
    for tree in trees:
        outputs = each_output(tree)
        held = getattr(outputs[0], "_in_forest", None)
        if held is None or len(outputs) != len(fitted.outputs):
            return False
        stored.append(held[0])
    return _are_same(stored, fitted.outputs[0]._trees)


def _differences(forest: Sequence[Schema], member: Sequence[Schema]) -> list[str]:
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
