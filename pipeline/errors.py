"""Whose fault it is. The class decides the verdict and the exit code."""


class PipelineError(Exception):
    """The message names the thing, the cause and the next step; `detail` is a tool's own output."""

    def __init__(self, message: str, detail: str = "") -> None:
        super().__init__(message)
        self.detail = detail


class UsageError(PipelineError):
    """Bad usage or input, found before the cluster is touched."""


class Untestable(PipelineError):
    """The candidate's own fault, before any check: it does not apply, compile or start."""


class RigError(PipelineError):
    """The rig's fault: registry, cluster, disk, another actor. Says nothing about the candidate."""


class Interrupted(BaseException):
    """A signal asked us to stop. Not an Exception, so that no library's handler swallows it."""

    def __init__(self, signum: int) -> None:
        super().__init__(signum)
        self.signum = signum
