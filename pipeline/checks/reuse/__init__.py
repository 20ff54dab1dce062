"""Counting the pods that calls take, for the checks of reuse and for `diagnose`."""
