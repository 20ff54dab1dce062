"""Choosing checks, and running each in a workspace of its own."""
