"""Reads CSV, ARFF and C4.5 files, gzipped or not."""

from ._read import read_table

__all__ = ["read_table"]
