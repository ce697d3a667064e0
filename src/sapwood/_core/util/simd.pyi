# Only other kernels use this module, through vectors.pxd.
