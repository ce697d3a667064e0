# Only other kernels use this module, through search.pxd.
from typing_extensions import disjoint_base

@disjoint_base
class Search: ...
