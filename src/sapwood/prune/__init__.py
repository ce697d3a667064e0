"""Pruners: a `Tree` in, a new `Tree` out. docs/algorithms.md gives each one's rule."""

from ._ccp import CCP
from ._compare import compare_pruners
from ._curve import size_curve
from ._ebp import EBP
from ._mdl import MDL
from ._mep import MEP
from ._pep import PEP
from ._rep import REP

__all__ = ["CCP", "EBP", "MDL", "MEP", "PEP", "REP", "compare_pruners", "size_curve"]
