"""The self-tuning forest's choices, from what pilot trees of each kind predict out of bag.

docs/algorithms.md has the method.
"""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._core.predict.node_sizes import Pilots
from .._core.util.thread_count import count_threads
from .._core.util.thread_team import Team
from .._util import Array
from ..models.calibration import LEAST_POWER, MOST_POWER, calibrate, offset
from .judged_rows import JudgedRows

USUAL_TREES, FEWEST_TREES, MOST_TREES = 100, 30, 150
_LARGEST_NODE, _SHARE_STEPS = 4096, 10
_TASK_ROWS = 1_000
# A size or a power is one number, which fewer rows choose about as well as all of them.
_CHOOSING_ROWS = 4_000
_NEWTON_STEPS, _POWER_DIGITS = 20, 2


class Trial(NamedTuple):
    """One kind of tree at its best node size, on the judged rows."""

    size: int
    loss: float  # that a forest of `USUAL_TREES` such trees would have
    n_votes: Array  # by row; the next two are zeros where this is under 2
    errors: Array  # by row and class: the mean vote less the truth
    variances: Array  # by row, of the votes


def node_sizes(n_rows: int) -> Array:
    n_sizes = max(min(n_rows // 4, _LARGEST_NODE).bit_length() - 1, 1)
    return 2 << np.arange(n_sizes, dtype=np.int32)


def try_sizes(
    pilots: Pilots, ends: Array, drawn: Array, rows: JudgedRows, sizes: Array, n_jobs: int | None
) -> Trial:
    """`ends` and `drawn` are by row and tree."""
    n_votes = drawn.shape[1] - drawn.sum(1, dtype=np.int64)
    weights = rows.weights * (n_votes >= 2)
    # Few trees have a loss that more would average away, which would favour smooth trees.
    excess = (1 / np.maximum(n_votes, 1) - 1 / USUAL_TREES)[:, None]

    def judge(some: Array | slice, tried: Array) -> tuple[Array, Array, Array]:
        own = ends[some], drawn[some], rows.labels[some]
        losses, variances, errors = _judge(pilots, *own, tried, n_jobs)
        losses -= variances * excess[some]
        return (losses * _normalised(weights[some])[:, None]).sum(0), variances, errors

    best = int(judge(_fewer(len(ends)), sizes)[0].argmin())
    losses, variances, errors = judge(slice(None), sizes[best : best + 1])
    return Trial(int(sizes[best]), float(losses[0]), n_votes, errors, variances[:, 0])


def _fewer(n_rows: int) -> Array | slice:
    if n_rows <= _CHOOSING_ROWS:
        return slice(None)
    return np.sort(np.random.default_rng(0).choice(n_rows, _CHOOSING_ROWS, replace=False))


def _judge(
    pilots: Pilots, ends: Array, drawn: Array, labels: Array, sizes: Array, n_jobs: int | None
) -> list[Array]:
    parts: dict[int, tuple[Array, Array, Array]] = {}

    def judge(task: int, _thread: int) -> None:
        some = slice(task * _TASK_ROWS, (task + 1) * _TASK_ROWS)
        parts[task] = pilots.judge(ends[some], drawn[some], labels[some], sizes)

    n_tasks = -(-len(ends) // _TASK_ROWS)
    Team(count_threads(n_jobs, n_tasks)).run(judge, n_tasks)
    return [np.concatenate(own) for own in zip(*map(parts.get, range(n_tasks)), strict=True)]


def _normalised(weights: Array) -> Array:
    return np.asarray(weights / (weights.sum() or 1))


class Mixtures:
    """Every way to share ten tenths of a forest among the kinds, with its loss."""

    def __init__(self, trials: Sequence[Trial], rows: JudgedRows, regression: bool) -> None:
        is_judged = np.all([trial.n_votes >= 2 for trial in trials], 0)
        weights = _normalised(rows.weights * is_judged)
        products = np.zeros((len(trials), len(trials)))
        for j, k in itertools.combinations_with_replacement(range(len(trials)), 2):
            by_row = (trials[j].errors * trials[k].errors).sum(1)
            if j == k:
                by_row -= trials[j].variances / np.maximum(trials[j].n_votes, 1)
            products[j, k] = products[k, j] = (by_row * weights).sum()
        variances = [(trial.variances * weights).sum() for trial in trials]
        gains = [0.0 if regression else _calibration_gain(own, rows, weights) for own in trials]
        steps = itertools.product(range(_SHARE_STEPS, -1, -1), repeat=len(trials))
        self.shares = np.array([own for own in steps if sum(own) == _SHARE_STEPS]) / _SHARE_STEPS
        pairs = self.shares[:, :, None] * self.shares[:, None, :]
        self.endless_losses = (pairs * products).sum((1, 2))
        self.variances, self.gains = ((self.shares * own).sum(1) for own in (variances, gains))

    def _best(self, n_trees: int) -> int:
        return int((self.endless_losses + self.variances / n_trees - self.gains).argmin())

    def best_shares(self, n_trees: int) -> Array:
        return np.asarray(self.shares[self._best(n_trees)])

    def enough_trees(self) -> int:
        """So many have a loss about 1% above an endless forest's."""
        best = self._best(USUAL_TREES)
        excess, loss = 100 * float(self.variances[best]), float(self.endless_losses[best])
        if excess >= MOST_TREES * loss:
            return MOST_TREES if excess else FEWEST_TREES
        return max(10 * math.ceil(excess / loss / 10), FEWEST_TREES)


def _calibration_gain(trial: Trial, rows: JudgedRows, weights: Array) -> float:
    """How far a kind's squared loss falls under its own power. Timid kinds gain the most."""
    truths = np.arange(len(weights)), rows.labels.astype(np.intp)
    votes = trial.errors.copy()
    votes[truths] += 1
    calibrate(votes, fit_power(votes, rows.labels, weights))
    votes[truths] -= 1
    return float((((trial.errors**2).sum(1) - (votes**2).sum(1)) * weights).sum())


def fit_power(votes: Array, labels: Array, weights: Array) -> float:
    """The one with the least log loss, which is convex in it: by Newton's method, in a bracket.

    It is rounded, so that the last bits of a system's logarithms seldom matter.
    """
    some = _fewer(len(labels))
    votes, labels, weights = votes[some], labels[some], weights[some]
    logs = np.log(votes + offset(votes.shape[1]))
    true_logs = logs[np.arange(len(labels)), labels.astype(np.intp)]
    low, high, power = LEAST_POWER, MOST_POWER, 1.0
    for _ in range(_NEWTON_STEPS):
        terms = np.exp(power * logs)
        totals = terms.sum(1)
        terms *= logs
        means, squares = terms.sum(1) / totals, (terms * logs).sum(1) / totals
        slope = float(((means - true_logs) * weights).sum())
        curvature = float(((squares - means * means) * weights).sum())
        if not slope or curvature <= 0:
            break
        low, high = (low, power) if slope > 0 else (power, high)
        last, power = power, power - slope / curvature
        if not low < power < high:
            power = (low + high) / 2
        if abs(power - last) < 0.1 ** (_POWER_DIGITS + 1):
            break
    return round(power, _POWER_DIGITS)


def divide_trees(shares: Array, n_trees: int) -> Array:
    """Each kind's number, rounded so that they add up."""
    ends = np.rint(np.cumsum(shares) / shares.sum() * n_trees)
    return np.asarray(np.diff(ends, prepend=0), int)
