# Only other kernels use this module, through outputs.pxd.
