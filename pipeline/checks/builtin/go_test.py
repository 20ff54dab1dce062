"""Do the Go tests of the packages that the patch touches pass, and does one pass only with it?"""

from pipeline.checks.workspace import Caveat, CheckContext, Found

ORDER = 60
CALLS = None
READS_SOURCE = True
GUARDS = ("tests",)


def run(context: CheckContext) -> list[Found]:
    if not context.source:
        return [Caveat("go-test did not run: a deployed image has no source.")]
    return context.source.go_test()
