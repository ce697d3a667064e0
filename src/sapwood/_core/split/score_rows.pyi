# Only other kernels use this module, through score_rows.pxd.
