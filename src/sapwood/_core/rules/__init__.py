"""Shortens, chooses and applies if-then rules."""
