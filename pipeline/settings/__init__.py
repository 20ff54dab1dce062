"""Flags, environment and pipeline.toml, merged and checked."""
