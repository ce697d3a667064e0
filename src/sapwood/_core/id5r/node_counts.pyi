# Only other kernels use this module, through ledger.pxd.
from typing_extensions import disjoint_base

@disjoint_base
class Workspace: ...
