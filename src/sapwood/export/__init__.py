"""Models in other forms."""

from ._text import to_text

__all__ = ["to_text"]
