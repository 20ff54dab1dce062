"""Do the Go tests of the packages that the patch touches pass, and does one pass only with it?"""

# The trial runs this check itself, in trial/go_tests.py, as it needs the source and no cluster.
ORDER = 60
CALLS = None
READS_SOURCE = True
GUARDS = ("tests",)
