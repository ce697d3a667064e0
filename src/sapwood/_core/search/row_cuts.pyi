# Only other kernels use this module, through row_cuts.pxd.
