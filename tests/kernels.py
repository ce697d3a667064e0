"""Shows which kernels a fit ran, since every kernel gives the same tree."""

import sys
from collections import Counter
from contextlib import contextmanager

import pytest

from sapwood._core.grow.scheduler import STRATEGIES, Scheduler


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
    """Collect the `Fits` of a block, whose estimators must be imported. It may force a strategy."""
    fits = Fits()

    def make_scheduler(table, outputs, n_classes, weights, params, *more, **named):
        if strategy is not None:
            params = params | {"strategy": STRATEGIES[strategy]}
        fits.append(Scheduler(table, outputs, n_classes, weights, params, *more, **named))
        return fits[-1]

    with pytest.MonkeyPatch.context() as patch:
        for name, module in list(sys.modules.items()):
            is_caller = name.startswith("sapwood.") and not name.startswith("sapwood._core")
            if is_caller and vars(module).get("Scheduler") is Scheduler:
                patch.setattr(module, "Scheduler", make_scheduler)
        yield fits
    assert fits, "no fit was seen"
