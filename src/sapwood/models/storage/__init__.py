"""The saved file: its bytes, and the arrays that stand for each kind of model."""
