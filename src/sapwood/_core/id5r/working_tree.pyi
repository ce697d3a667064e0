# Only other kernels use this module, through working_tree.pxd.
from typing_extensions import disjoint_base

@disjoint_base
class WorkingTree: ...
