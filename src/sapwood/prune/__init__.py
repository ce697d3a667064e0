"""Pruners: a `Tree` in, a new `Tree` out. docs/algorithms.md gives each one's rule."""

import importlib
from typing import TYPE_CHECKING, Any

from ._ccp import CCP
from ._ebp import EBP
from ._mdl import MDL
from ._mep import MEP
from ._pep import PEP
from ._rep import REP

if TYPE_CHECKING:
    from ..comparison.pruners import compare_pruners
    from ..comparison.size_curve import size_curve

__all__ = ["CCP", "EBP", "MDL", "MEP", "PEP", "REP", "compare_pruners", "size_curve"]

# These take estimators, which themselves import the pruners.
_LAZY = {"compare_pruners": "..comparison.pruners", "size_curve": "..comparison.size_curve"}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_LAZY[name], __name__), name)


def __dir__() -> list[str]:
    return __all__
