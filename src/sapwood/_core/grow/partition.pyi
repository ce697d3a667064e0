# Only other kernels use this module, through pile.pxd.
from typing_extensions import disjoint_base

@disjoint_base
class Pile: ...
