# Only other kernels use this module, through numeric.pxd.
