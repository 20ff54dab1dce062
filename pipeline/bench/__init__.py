"""Benchmarks: the pipeline against the loops that it replaces, at scale, and under load."""
