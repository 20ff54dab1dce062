"""Maintainers' tools, which stay out of the wheel: the benchmarks, and the simulation of the search."""
