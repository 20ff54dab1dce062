"""Does this patch fix Fission, and which commit broke it?"""
