"""Reads tables from files: CSV, Excel, Parquet, Feather, ARFF and C4.5's."""

from ._read import read_table

__all__ = ["read_table"]
