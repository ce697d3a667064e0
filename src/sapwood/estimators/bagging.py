"""How a forest estimator fits: which trees it still needs, growing them, and scoring them."""

import contextlib
import dataclasses
import threading
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np

from .._core.predict.packed_tree import Packed
from .._core.tree.flat_tree import FlatTree
from .._util import Array, check_choice, check_flag, check_integer, check_number, warn
from ..data.dataset import Dataset
from ..data.inference import MOST_ROWS
from ..data.schema import Schema
from ..models.compact import Compact, compact, sharing_tests
from ..models.forest import Forest
from ..models.multi_output import each_output, join_outputs
from ..models.quantiles import TargetKeeper
from ..prune._links import cut_outputs
from .members import OTHER_ROWS, Draw, OfMembers, Sampling
from .out_of_bag import TrainingRows, covers_fairly, permutation_importances, score_out_of_bag
from .settings import class_factors, is_fraction, random_stream, weights_by_output
from .tiny_targets import reduced

_MOST_TREES = 1_000_000

Trees = list[tuple[list[Compact], list[Packed]]]  # by output


class BaseForest(OfMembers):
    _takes_outputs, _keeps_declared_classes, _usual_splits = True, False, "shrunk"

    n_outputs_: int
    oob_score_: float
    oob_importances_: Array

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Train on a table and its labels, or on a `Dataset`. A failed fit changes nothing."""
        indices, seed = self._trees_to_grow(), self._draw_seed()
        metric = self.oob_score if callable(self.oob_score) else None
        scores = metric is not None or check_flag("oob_score", self.oob_score)
        permutes = check_flag("oob_importance", self.oob_importance)
        dataset = self._dataset(X, y, sample_weight)
        if self.chi2_alpha is not None or is_fraction(self.max_samples):
            dataset = dataset._as_counts()
        dataset = self._weigh_classes(dataset)
        if permutes and dataset._is_sparse:
            raise ValueError("oob_importance does not take a sparse X. Use X.toarray().")
        if (scores or permutes) and not self.bootstrap:
            raise ValueError(
                "Out of bag estimation only available if bootstrap=True, so oob_score and "
                "oob_importance need that."
            )
        if scores and len({len(schema.classes) for schema in dataset._schemas}) > 1:
            raise ValueError(
                "The type of target cannot be used to compute OOB estimates: its outputs differ "
                "in their number of classes."
            )
        self._check_warm(dataset._schemas, indices)
        n_draws = self._count_draws(len(dataset._labels), float(dataset._weights.sum()))
        forest = self._assemble(
            dataset._schemas, indices, self._grow(dataset, indices, seed, n_draws)
        )
        sampling = Sampling.of(dataset)
        draws = self._earlier_draws(sampling) if indices.start else []
        draws += [Draw(seed, n_draws, i) for i in indices]
        results: dict[str, Any] = {"model_": forest, "_draws": draws, "_sampling": sampling}
        keeps_rows = self.keep_targets and all(draw.n_draws for draw in draws)
        if scores or permutes or keeps_rows:
            in_bag = _in_bag(sampling, draws)
        if keeps_rows:
            results["_training_rows"] = TrainingRows.of(dataset, draws, in_bag)
        is_fair = (scores or permutes) and covers_fairly(dataset, in_bag)
        if scores:
            results |= score_out_of_bag(each_output(forest), dataset, in_bag, metric, self.n_jobs)
            if not is_fair:
                results["oob_score_"] = np.nan
        if permutes and not is_fair:
            results["oob_importances_"] = np.full(len(dataset.schema.kinds), np.nan)
        elif permutes:
            seeds = random_stream(self.random_state).randint(2**32, size=len(draws), dtype="u4")
            results["oob_importances_"] = permutation_importances(
                forest._ensemble.packed, dataset, in_bag, seeds, self.n_jobs
            )
        return self._finish(results)

    def decision_path(self, X: Any) -> tuple[Any, Array]:
        """A CSR matrix with a 1 for each node on each row's way, and where each tree's begin."""
        return self._paths(X)

    def _trees_to_grow(self) -> range:
        n_trees = check_integer("n_estimators", self.n_estimators, 1)
        if n_trees > _MOST_TREES:
            raise ValueError(f"A forest takes up to {_MOST_TREES:,} trees, not {n_trees:,}.")
        check_choice("voting", self.voting, ("soft", "hard"))
        is_warm = check_flag("warm_start", self.warm_start) and self.__sklearn_is_fitted__()
        if (first := len(self) if is_warm else 0) > n_trees:
            raise ValueError(f"With warm_start, n_estimators cannot fall below the {first} grown.")
        keeps_targets = check_flag("keep_targets", self.keep_targets)
        if first and keeps_targets != each_output(self.model_)[0]._keeps_targets:
            raise ValueError("With warm_start, keep_targets must not change.")
        if first == n_trees:
            warn(
                "With warm_start and no more n_estimators, no trees are added. In scikit-learn's "
                "words: Warm-start fitting without increasing n_estimators does not fit new trees."
            )
        return range(first, n_trees)

    def _identifiers(self, dataset: Dataset) -> list[int]:
        """With a warm start, a column is whatever it was for the earlier trees."""
        earlier = self._earlier_identifiers(dataset.schema)
        return super()._identifiers(dataset) if earlier is None else earlier

    def _earlier_schemas(self) -> list[Schema]:
        is_warm = self.warm_start and self.__sklearn_is_fitted__()
        return [own.schema for own in each_output(self.model_)] if is_warm else []

    def _earlier_identifiers(self, schema: Schema) -> list[int] | None:
        if not (earlier := self._earlier_schemas()):
            return None
        both = zip(schema.categories, earlier[0].categories, strict=False)
        return [j for j, (now, before) in enumerate(both) if now and before == ()]

    def _earlier_draws(self, sampling: Sampling) -> list[Draw]:
        """If the rows have changed, it is not known which of them the earlier trees saw. So they
        count as having seen all, and out-of-bag figures come from the new trees alone."""
        if vars(self).get("_sampling", sampling).is_like(sampling):
            return list(self._draws)
        return [own._replace(n_draws=OTHER_ROWS) if own.n_draws else own for own in self._draws]

    def _check_warm(self, schemas: list[Schema], indices: range) -> None:
        old = [own.schema for own in each_output(self.model_)] if indices.start else schemas
        if len(old) != len(schemas):
            raise ValueError("With warm_start, the number of outputs must not change.")
        for before, now in zip(old, schemas, strict=True):
            known = before._with_classes_of(now)  # the earlier rows may have lacked a class
            if changed := known._differences(dataclasses.replace(now, unknown=before.unknown)):
                raise ValueError(f"With warm_start, the {' and '.join(changed)} must not change.")

    def _assemble(self, schemas: list[Schema], indices: range, new: Trees) -> Any:
        """A `Forest` or, for several outputs, a `MultiOutput` of them."""
        outputs = []
        for k, (schema, (trees, packed)) in enumerate(zip(schemas, new, strict=True)):
            if indices.start:
                old = each_output(self.model_)[k]._with_classes_of(schema)
                trees, packed = old._trees + trees, [*old._ensemble.packed, *packed]
            schema = dataclasses.replace(schema, unknown=self.unknown)
            outputs.append(Forest._of(schema, trees, packed, self.voting, self._impurity))
        return join_outputs(outputs)

    @property
    def _balances_samples(self) -> bool:
        return isinstance(self.class_weight, str) and self.class_weight == "balanced_subsample"

    def _class_factors(self, dataset: Dataset) -> list[Array]:
        """scikit-learn's forests balance the classes' weight, and its trees their rows."""
        schemas = dataset._schemas
        chosen = weights_by_output(self.class_weight, len(schemas))
        if self._balances_samples:
            chosen = [{} if self.bootstrap else "balanced"] * len(schemas)
        return [
            class_factors(own, schema, np.bincount(labels, dataset._weights, len(schema.classes)))
            for own, schema, labels in zip(chosen, schemas, dataset._all_labels, strict=True)
        ]

    def _growth_params(self, dataset: Dataset) -> dict[str, Any]:
        # Were ties to go to the first feature, early columns would seem more important.
        own = {"shuffle": True, "counts_values": False, "explores": True}
        return (
            super()._growth_params(dataset)
            | own
            | {"balances": self._balances_samples and self.bootstrap}
        )

    def _grow(self, dataset: Dataset, indices: range, seed: int, n_draws: int) -> Trees:
        alpha = check_number("ccp_alpha", self.ccp_alpha, 0)
        factor = self._magnification(dataset)
        growth = self._scheduler(dataset._targets_times(factor), len(indices), n_draws, seed)
        grown: dict[int, list[tuple[Compact, Packed]]] = {}
        keeper = TargetKeeper(dataset) if self.keep_targets else None
        with progress(len(indices), check_flag("verbose", self.verbose)) as advance:

            def deliver(index: int, outputs: list[FlatTree]) -> None:
                outputs = cut_outputs(
                    [reduced(own, factor) for own in outputs], self._impurity, alpha
                )
                first, *later = map(compact, outputs)
                packed = [Packed(tree, 0) for tree in outputs]
                if keeper is not None:
                    weights = growth.sampler.count_draws(index) if n_draws else dataset._weights
                    first = keeper.add_to(first, packed[0], weights)
                trees = [first, *(sharing_tests(tree, first) for tree in later)]
                grown[index] = list(zip(trees, packed, strict=True))
                advance()

            growth.run(len(indices), deliver, indices.start)
        return [
            ([grown[i][k][0] for i in indices], [grown[i][k][1] for i in indices])
            for k in range(len(dataset._later) + 1)
        ]

    def _count_draws(self, n_rows: int, weight: float) -> int:
        if not check_flag("bootstrap", self.bootstrap):
            if self.max_samples is not None:
                raise ValueError(
                    "max_samples needs bootstrap=True: `max_sample` cannot be set if "
                    "`bootstrap=False`. Either switch to `bootstrap=True` or set `max_sample=None`."
                )
            return 0
        if self.max_samples is None:
            return n_rows
        if is_fraction(self.max_samples) and self.max_samples > 0:
            ratio = check_number("max_samples", self.max_samples, 0)
            n_draws = max(int(min(ratio * weight, 1e18)), 1)
        else:
            n_draws = check_integer("max_samples, unless a positive float,", self.max_samples, 1)
        if n_draws > MOST_ROWS:
            raise ValueError(f"max_samples asks for {n_draws:,} rows; the most is {MOST_ROWS:,}.")
        return n_draws


def _in_bag(sampling: Sampling, draws: list[Draw]) -> Array:
    """A row of bits for each tree, set for the rows that it drew."""
    if not all(draw.n_draws for draw in draws):
        raise ValueError(
            "Some of the trees drew no sample, or were put in estimators_ from elsewhere, so "
            "they have no out-of-bag rows."
        )
    counts = sampling.count_draws(draws)
    return np.array([np.packbits(drawn > 0, bitorder="little") for drawn in counts])


@contextlib.contextmanager
def progress(n_trees: int, shown: bool) -> Iterator[Callable[[], object]]:
    """A function that any thread may call when it has finished a tree."""
    if not shown:
        yield lambda: None
        return
    from tqdm import tqdm

    lock = threading.Lock()
    with tqdm(total=n_trees, desc="Growing", unit="tree") as bar:

        def advance() -> None:
            with lock:
                bar.update()

        yield advance
