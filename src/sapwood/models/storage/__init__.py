"""The saved file: its bytes, its versions, and the arrays that stand for each kind of model."""
