# Only other kernels use this module, through absolute_error.pxd.
