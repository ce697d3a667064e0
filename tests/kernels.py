"""Shows which kernels a fit ran, since every kernel gives the same tree."""

from collections import Counter
from contextlib import contextmanager

import numpy as np
import pytest

from sapwood._core.grow.scheduler import Scheduler
from sapwood.training import grower


class Fits(list):
    """The schedulers that some fits made."""

    @property
    def plan(self):
        """The `SearchPlan` that they all have."""
        (plan,) = {scheduler.plan for scheduler in self}
        return plan

    @property
    def runs(self):
        """How often they took each way that `Grower.runs` names."""
        return sum((scheduler.runs for scheduler in self), Counter())

    def ran(self, kernel):
        """Whether a vector kernel was planned, and then found tests."""
        return any(own.plan.kernel == kernel and own.runs["vector_tests"] for own in self)


@contextmanager
def watched(strategy=None):
    """Collect the `Fits` of a block. It may force a strategy."""
    fits = Fits()

    def make_scheduler(*arguments):
        fits.append(Scheduler(*arguments))
        return fits[-1]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(grower, "Scheduler", make_scheduler)
        if strategy is not None:
            patch.setattr(grower, "STRATEGY", strategy)
        yield fits
    assert fits, "no fit was seen"


def assert_same_trees(found, expected, case=""):
    """Their sums may have been added in another order."""
    for ours, theirs in zip(*(getattr(m, "trees", [m]) for m in (found, expected)), strict=True):
        for name in ("feature", "cut", "missing_branch"):
            np.testing.assert_array_equal(
                getattr(ours.nodes, name), getattr(theirs.nodes, name), err_msg=case
            )
        sums = ["mean", "squared_error"] if ours.schema.task == "regression" else ["counts"]
        for name in ["weight", *sums]:
            np.testing.assert_allclose(
                getattr(ours.nodes, name), getattr(theirs.nodes, name), 1e-12, 1e-12, err_msg=case
            )
