"""The user's own functions, from a folder of specs."""
