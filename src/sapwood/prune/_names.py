"""The pruners by the names that `pruner=` takes."""

from .._util import check_choice
from ._base import Pruner
from ._ccp import CCP
from ._ebp import EBP
from ._mdl import MDL
from ._mep import MEP
from ._pep import PEP
from ._rep import REP

PRUNERS: dict[str, type[Pruner]] = {
    kind.__name__.lower(): kind for kind in (PEP, MEP, EBP, MDL, CCP, REP)
}


def find_pruner(given: str | Pruner | None) -> Pruner | None:
    if isinstance(given, Pruner):
        given._check_parameters()
        return given
    check_choice("pruner, unless it is a pruner object,", given, (None, *PRUNERS, "rep_greedy"))
    if given == "rep_greedy":
        return REP(greedy=True)
    return None if given is None else PRUNERS[given]()
