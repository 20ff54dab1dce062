"""Invoke tasks: the only code that prints or exits."""
