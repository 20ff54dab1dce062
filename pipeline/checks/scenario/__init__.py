"""Checks written as YAML. docs/scenarios.md is their manual."""
