# Only other kernels use this module, through partition.pxd.
from typing_extensions import disjoint_base

@disjoint_base
class Partition: ...
