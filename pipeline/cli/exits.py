"""Every exit code."""

from pipeline.errors import PipelineError, Untestable, UsageError

OK = 0
FAIL = 1
USAGE = 2
UNTESTABLE = 3
ERROR = 4

BY_VERDICT = {"pass": OK, "fail": FAIL, "untestable": UNTESTABLE, "error": ERROR}


def for_error(error: PipelineError) -> int:
    if isinstance(error, UsageError):
        return USAGE
    return UNTESTABLE if isinstance(error, Untestable) else ERROR


def for_signal(signum: int) -> int:
    return 128 + signum
