# Only other kernels use this module, through shrunk.pxd.
