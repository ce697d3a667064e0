# Only other kernels use this module, through splitter.pxd.
from typing_extensions import disjoint_base

@disjoint_base
class Splitter: ...
