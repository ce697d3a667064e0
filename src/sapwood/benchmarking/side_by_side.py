"""Times the forests by turns, within a budget, and sets their figures side by side."""

import contextlib
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from .._core.util.thread_count import count_threads
from .._progress import progress, showing_progress
from .._util import Array, check_choice, check_integer, check_number, counted
from ..data.labels import read_weights
from ..data.named_target import read_named
from ..data.tables import open_series
from ..estimators.auto_forests import AutoForestClassifier, AutoForestRegressor
from ..estimators.base import bagging_of, settings_of, task_of
from ..estimators.base_forest import BaseForest
from ..estimators.forests import RandomForestClassifier, RandomForestRegressor
from ..prune._folds import hold_out
from ..training.rows import training_rows
from .peer import encode_for_peer, peer_of
from .worker import Run, Split, worker

PEER, OURS, TUNED = "scikit-learn", "sapwood", "sapwood auto"
TEST_SIZE, REPEATS, BUDGET_SECONDS = 0.25, 3, 120.0
_MOST_CLASSES = 20  # among whole numbers
_ROUND_COST = 2  # all three forests take at most about this many times the peer's time
_COSTS = {
    "fit_seconds": "fits faster",
    "predict_seconds": "predicts faster",
    "peak_bytes": "takes less memory",
    "model_bytes": "has a smaller model",
}


def benchmark(
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    task: str | None = None,
    test_size: float = TEST_SIZE,
    repeats: int = REPEATS,
    max_time: float = BUDGET_SECONDS,
    verbose: bool = False,
    **parameters: Any,
) -> pd.DataFrame:
    """Run scikit-learn's random forest, sapwood's with the same settings, and the self-tuning one.

    Each has a process of its own, and all have the same rows and threads. scikit-learn gets text
    and dates already encoded, and that work is not counted against it.

    Parameters
    ----------
    X, y, sample_weight
        As for a forest's `fit`.
    task : {"classification", "regression"}, optional
        By default, numbers are regressed on if they have fractions or over 20 values.
    test_size : float, default=0.25
        The share of the rows to score and predict.
    repeats : int, default=3
    max_time : float, default=120
        About how many seconds the fits may take in all. Every forest has fewer trees if need be.
    verbose : bool, default=False
        Show progress on standard error.
    **parameters
        Of `RandomForestClassifier` or `RandomForestRegressor`. The seed is 0 unless given.

    Returns
    -------
    DataFrame
        A row for each forest, with its `n_trees`, its held-out `score` (accuracy or R squared), and
        the median `fit_seconds`, `predict_seconds`, `peak_bytes` that a fit adds, and pickled
        `model_bytes`. Each of those four has a ratio, such as `fit_ratio`, which is scikit-learn's
        figure over this one. `fit_spread` and `predict_spread` are the range over the median.
        `attrs["notes"]` says where scikit-learn wins, and what the budget has changed.
    """
    (X, y, weights), _ = read_named(X, y, sample_weight)
    X, cells = _as_frame(X), open_series(y)[0]
    y = (
        np.array([*cells.levels, None], object)[cells.values]
        if cells.kind == "nominal"
        else cells.values
    )
    y = pd.Series(y).infer_objects()
    if task is None:
        is_amount = y.dtype.kind in "fiu" and ((y % 1 > 0).any() or y.nunique() > _MOST_CLASSES)
        task = "regression" if is_amount else "classification"
    check_choice("task", task, ("classification", "regression"))
    if not 0 < check_number("test_size", test_size, 0) < 1:
        raise ValueError(f"test_size must be between 0 and 1, not {test_size!r}.")
    if X.shape[0] != len(y):
        raise ValueError(f"X has {counted(X.shape[0], 'row')}, but y has {len(y):,}.")
    kind = RandomForestRegressor if task == "regression" else RandomForestClassifier
    forest = kind(random_state=0).set_params(**parameters)
    strata = np.zeros(len(y), int) if task == "regression" else y.factorize()[0]
    weights = None if weights is None else read_weights(weights, len(y))

    def take(rows: Array) -> tuple[Any, Any, Any]:
        own = X.iloc[rows] if isinstance(X, pd.DataFrame) else X[rows]
        return own, y.iloc[rows], None if weights is None else weights[rows]

    train, test = hold_out(strata, test_size, np.random.RandomState(0))
    with showing_progress(verbose):
        return compare_forests(forest, Split(*take(train), *take(test)), repeats, max_time)


def _as_frame(X: Any) -> Any:
    """As a table whose rows can be taken by their numbers."""
    if hasattr(X, "tocsr"):
        return X.tocsr()
    if hasattr(X, "to_pandas"):
        return X.to_pandas()
    return X if isinstance(X, pd.DataFrame | np.ndarray) else pd.DataFrame(X)


def compare_forests(forest: BaseForest, rows: Split, repeats: int, max_time: float) -> pd.DataFrame:
    """As `benchmark`, for one of sapwood's random forests or extra trees."""
    check_integer("repeats", repeats, 1)
    budget, settings = check_number("max_time", max_time, 0), settings_of(forest)
    if len(rows.y) < 2 or len(rows.y_test) < 2:
        raise ValueError("A benchmark needs at least two rows to train on and two to score.")
    rows = rows._replace(y=np.asarray(rows.y), y_test=np.asarray(rows.y_test))
    schema = training_rows(settings, rows.X, rows.y, rows.weights, borrows=True).schema
    n_wanted, n_threads = bagging_of(forest).n_estimators, count_threads(settings.n_jobs)
    forest = clone(forest).set_params(n_jobs=n_threads)
    peer, unshared = peer_of(forest, schema)
    forests = {PEER: peer, OURS: forest, TUNED: _self_tuning(forest)}
    tables = {PEER: encode_for_peer(rows, schema, 0), OURS: rows, TUNED: rows}
    runs: dict[str, list[Run]] = {name: [] for name in forests}
    with contextlib.ExitStack() as stack:
        advance = stack.enter_context(progress("Timing", 1 + repeats * len(forests), "fit"))
        workers = {name: stack.enter_context(worker(name, own)) for name, own in tables.items()}
        # A few trees of each, so that none is timed on its first call. The peer's set the pace.
        few = {"n_estimators": min(n_threads, n_wanted), "oob_score": False}
        forests[TUNED].set_params(max_time=0)
        trials = {
            name: workers[name](clone(own).set_params(**few)) for name, own in forests.items()
        }
        spent = sum(trial.fit_seconds for trial in trials.values())
        n_turns = int(budget / repeats / _ROUND_COST / trials[PEER].fit_seconds)
        n_trees = max(n_turns, 1) * trials[PEER].n_trees
        advance(1)
        if n_trees < n_wanted:
            for own in forests.values():
                own.set_params(n_estimators=n_trees)
        forests[TUNED].set_params(max_time=budget / repeats / _ROUND_COST)
        for n_done in range(1, repeats + 1):
            for name, own in forests.items():
                runs[name].append(run := workers[name](own))
                spent += run.fit_seconds
                advance(1)
            if spent * (1 + 1 / n_done) > budget:
                break
    table = _summary(runs)
    notes = _peers_wins(table)
    if n_trees < n_wanted or n_done < repeats:
        notes.append(
            f"To take about {budget:g} seconds, it timed {counted(min(n_trees, n_wanted), 'tree')} "
            f"{counted(n_done, 'time')}, and not {n_wanted:,} trees {counted(repeats, 'time')}."
        )
    if unshared:
        notes.append(
            f"scikit-learn has no {' or '.join(unshared)}, so only sapwood's forest used it."
        )
    table.attrs = {"task": schema.task, "n_threads": n_threads, "repeats": n_done, "notes": notes}
    return table


def _self_tuning(forest: BaseForest) -> BaseForest:
    tuned = AutoForestRegressor() if task_of(forest) == "regression" else AutoForestClassifier()
    shared = tuned.get_params().keys() - {"n_estimators"}
    tuned.set_params(**{name: getattr(forest, name) for name in shared})
    return tuned


def _summary(runs: dict[str, list[Run]]) -> pd.DataFrame:
    each = pd.concat(
        {name: pd.DataFrame(own) for name, own in runs.items()}, names=["forest", None]
    )
    by_forest = each.groupby(level=0, sort=False)
    table = by_forest.median().astype({"n_trees": int, "model_bytes": int})
    spreads = (by_forest.max() - by_forest.min()) / table
    for column in _COSTS:
        work, own = column.partition("_")[0], table[column]
        table[f"{work}_ratio"] = own[PEER] / own.where(own > 0)
        if column.endswith("seconds"):
            table[f"{work}_spread"] = spreads[column]
    return table


def _peers_wins(table: pd.DataFrame) -> list[str]:
    notes, figures = [], table.to_dict("index")
    for name in (OURS, TUNED):
        peer, own = figures[PEER], figures[name]
        wins = [words for column, words in _COSTS.items() if peer[column] < own[column]]
        if (lead := float(peer["score"] - own["score"])) > 0:
            wins.append(f"scores {lead:.2g} higher")
        if wins:
            listed = " and ".join(filter(None, [", ".join(wins[:-1]), wins[-1]]))
            notes.append(f"Against {name}, scikit-learn {listed}.")
    return notes
