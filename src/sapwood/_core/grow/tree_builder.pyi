# Only other kernels use this module, through draft.pxd.
from typing_extensions import disjoint_base

@disjoint_base
class Draft: ...
