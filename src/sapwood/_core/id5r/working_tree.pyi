# Only other kernels use this module, through twigs.pxd.
from typing_extensions import disjoint_base

@disjoint_base
class WorkingTree: ...
