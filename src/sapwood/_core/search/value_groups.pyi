# Only other kernels use this module, through grouping.pxd.
