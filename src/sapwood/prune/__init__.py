"""Pruners: a `Tree` in, a new `Tree` out. docs/algorithms.md gives each one's rule."""

from ._ebp import EBP
from ._mep import MEP
from ._pep import PEP

__all__ = ["EBP", "MEP", "PEP"]
