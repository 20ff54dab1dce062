"""Calling a function, and judging what happened."""
