"""Does this patch fix Fission, and which commit broke it?"""

__version__ = "0.1.0"
