"""Rehearsing an upgrade."""
