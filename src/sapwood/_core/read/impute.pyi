# Only other kernels use this module, through filling.pxd.
