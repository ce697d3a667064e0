# Only other kernels use this module, through tile.pxd.
