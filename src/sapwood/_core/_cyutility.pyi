# Cython's own support code, compiled once for all the kernels.
