"""The `stock` command: does the README's first command work on a system as it comes?"""
