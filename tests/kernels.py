"""Shows which kernels a fit ran, since every kernel gives the same tree."""

from collections import Counter
from contextlib import contextmanager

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
