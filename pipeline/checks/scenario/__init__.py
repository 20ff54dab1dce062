"""Checks written as YAML. docs/checks.md is their manual."""
