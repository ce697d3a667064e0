"""The kernels that search one feature at one node for its best test."""
