"""Inputs with no assertions, and the recording of what Fission does with them. docs/behaviour.md is their manual."""
