from typing import Any

from numpy.typing import NDArray
from typing_extensions import disjoint_base

from ..util.parallel import Stop
from .matching import Matcher

@disjoint_base
class Coverage:
    def __new__(
        cls, matcher: Matcher, rows: tuple[NDArray[Any], NDArray[Any], NDArray[Any]], stop: Stop
    ) -> Coverage: ...
