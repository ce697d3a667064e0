"""The loops that run in vectors, compiled once for each instruction set. See operations.h."""
