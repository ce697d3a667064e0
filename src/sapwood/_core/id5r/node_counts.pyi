# Only other kernels use this module, through node_counts.pxd.
from typing_extensions import disjoint_base

@disjoint_base
class Workspace: ...
