"""Prints hashes of models of every kind, which every build on every platform must agree on.

A line has a model's name, and hashes of its file, its predictions and its Shapley values. They are
computed under each instruction set that the processor runs, and must be equal. Builds are compared
with each other, so no hash is kept in the repository.
"""

import argparse
import hashlib
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sapwood import (
    C45Classifier,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    ID3Classifier,
    ID5RClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
    RuleClassifier,
    RuleList,
)
from sapwood._core.vector.lanes import INSTRUCTION_SETS, use_instruction_set

N_PREDICTED, N_EXPLAINED = 500, 11


class Table(NamedTuple):
    X: pd.DataFrame
    amount: np.ndarray
    weights: np.ndarray

    def classes(self, n_classes: int) -> np.ndarray:
        """Equal shares of the rows, in the order of their amounts."""
        ranks = np.searchsorted(np.sort(self.amount), self.amount)
        return ranks.astype(np.int64) * n_classes // len(ranks)


class Fit(NamedTuple):
    estimator: Any
    X: pd.DataFrame
    y: np.ndarray
    weights: np.ndarray | None = None


def make_table(n_rows: int, *, messy: bool = False) -> Table:
    """The same bits everywhere: RandomState's integers are frozen, and + - * / round exactly."""
    random = np.random.RandomState(n_rows)

    def draw(n_values: int) -> np.ndarray:
        return random.randint(n_values, size=n_rows, dtype=np.int64)

    sizes = (2, 3, 7, 20, 200, 3000, 10**6, 10**9)
    X = pd.DataFrame({f"x{k}": draw(size) / size for k, size in enumerate(sizes)})
    amount = X.x0 * X.x2 + X.x1 - X.x3 * X.x4 + X.x5 * X.x5 + X.x6 / 3 + draw(1000) / 3000
    if messy:
        for name, n_values in (("colour", 4), ("town", 25)):
            codes = draw(n_values)
            X[name] = [f"{name} {code}" for code in codes]
            amount += codes % 3 / 4
        for name in ("x2", "x5", "colour"):
            X[name] = X[name].mask(draw(10) == 0)
    return Table(X, amount.to_numpy(), (1 + draw(20)) / 7)


def forests(small: Table, messy: Table, large: Table) -> dict[str, Fit]:
    forest, regression = RandomForestClassifier, RandomForestRegressor
    extra, extra_regression = ExtraTreesClassifier, ExtraTreesRegressor
    X, y, amount = small.X, small.classes(3), small.amount
    few_values = large.X.iloc[:, :4]  # so that many rows are identical
    return {
        "forest": Fit(forest(5), X, small.classes(2)),
        "forest-entropy": Fit(forest(4, criterion="entropy"), X, y),
        "forest-weights": Fit(forest(4), X, y, small.weights),
        "forest-least-leaf": Fit(forest(4, min_samples_leaf=5), X, y),
        "forest-many-classes": Fit(forest(3), X, small.classes(26)),
        "forest-outputs": Fit(forest(3), X, np.column_stack([y, small.classes(4)])),
        "forest-messy": Fit(forest(4), messy.X, messy.classes(3)),
        "forest-fractional": Fit(forest(2, missing="fractional"), messy.X, messy.classes(2)),
        "forest-large": Fit(forest(2), large.X, large.classes(4)),
        "forest-repeated-rows": Fit(forest(2), few_values, large.classes(2)),
        "regression-forest": Fit(regression(3), X, amount),
        "regression-forest-messy": Fit(
            regression(3, max_features=2), messy.X, messy.amount, messy.weights
        ),
        "regression-forest-outputs": Fit(regression(2), X, np.column_stack([amount, y])),
        "regression-forest-large": Fit(regression(1, max_depth=12), large.X, large.amount),
        "extra-trees": Fit(extra(5), X, y),
        "extra-trees-messy": Fit(
            extra(3, criterion="entropy"), messy.X, messy.classes(3), messy.weights
        ),
        "extra-trees-large": Fit(extra(2, max_depth=12), large.X, large.classes(7)),
        "extra-regression": Fit(extra_regression(4), X, amount, small.weights),
        "extra-regression-large": Fit(extra_regression(1, max_depth=10), large.X, large.amount),
    }


def single_models(small: Table, messy: Table, large: Table) -> dict[str, Fit]:
    cart, regression = DecisionTreeClassifier, DecisionTreeRegressor
    X, y = messy.X, messy.classes(3)
    return {
        "cart": Fit(cart(), X, y),
        "cart-entropy-large": Fit(cart(criterion="entropy"), large.X, large.classes(2)),
        "cart-ccp": Fit(cart(pruner="ccp"), X, y),
        "cart-rep": Fit(cart(pruner="rep"), X, y),
        "cart-medians": Fit(regression(criterion="absolute_error"), small.X, small.amount),
        "cart-poisson": Fit(regression(criterion="poisson"), small.X, small.classes(9)),
        "c45": Fit(C45Classifier(), X, y, messy.weights),
        "c45-grouped-pep": Fit(C45Classifier(nominal_splits="grouped", pruner="pep"), X, y),
        "c45-mep": Fit(C45Classifier(pruner="mep"), X, y),
        "id3-mdl": Fit(ID3Classifier(pruner="mdl"), X, y),
        "id5r": Fit(ID5RClassifier(), X[:200], y[:200]),
        "rules": Fit(RuleClassifier(), X[:400], y[:400]),
    }


def short_hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def hash_arrays(arrays: np.ndarray | list[np.ndarray]) -> str:
    """Several outputs may give a list."""
    parts = arrays if isinstance(arrays, list) else [arrays]
    return short_hash(b"".join(part.astype("<f8").tobytes() for part in parts))


def hashes_of(fit: Fit, file: Path) -> Iterator[str]:
    estimator, X, y, weights = fit
    estimator.set_params(random_state=0, n_jobs=2)
    options = {} if weights is None else {"sample_weight": weights}
    model = estimator.fit(X, y, **options).model_
    model.save(file)
    yield short_hash(file.read_bytes())
    # Each column starts at another row, so that these are not training rows.
    new = pd.DataFrame({name: np.roll(X[name].to_numpy(), k) for k, name in enumerate(X)})
    predict = getattr(estimator, "predict_proba", estimator.predict)
    yield hash_arrays(predict(new[:N_PREDICTED]))
    if not isinstance(model, RuleList):
        yield hash_arrays(model.shap_values(new[:N_EXPLAINED]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--require", metavar="SET", help="fail unless this instruction set runs")
    required = parser.parse_args().require
    if required not in (None, *INSTRUCTION_SETS):
        sys.exit(f"This build runs {', '.join(INSTRUCTION_SETS)}, and not {required}.")

    tables = make_table(1200), make_table(900, messy=True), make_table(70_000)
    fits = forests(*tables) | single_models(*tables)
    disputed = []
    with tempfile.TemporaryDirectory() as folder:
        for name, fit in fits.items():
            found = {}
            for instruction_set in INSTRUCTION_SETS:
                use_instruction_set(instruction_set)
                found[instruction_set] = " ".join(hashes_of(fit, Path(folder, name)))
            if len(set(found.values())) > 1:
                disputed.append(f"{name}: {found}")
            print(f"{name:<26} {found['plain']}")
    if disputed:
        sys.exit("\n".join(["The instruction sets disagree.", *disputed]))
    print(f"{len(fits)} models are the same under {', '.join(INSTRUCTION_SETS)}", file=sys.stderr)


if __name__ == "__main__":
    main()
