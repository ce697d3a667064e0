# Only other kernels use this module, through builder.pxd.
from typing_extensions import disjoint_base

@disjoint_base
class TreeBuilder: ...
