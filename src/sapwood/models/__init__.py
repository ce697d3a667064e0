"""Trained models: immutable values that need only NumPy to load and predict."""
