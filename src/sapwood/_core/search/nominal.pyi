# Only other kernels use this module, through nominal.pxd.
