# Only other kernels use this module, through sorting.pxd.
