"""What went wrong. The class says whose fault it looks like, and decides the exit code."""

from collections.abc import Sequence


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


class Unproven(RigError):
    """The candidate's fault or the rig's: only trying the control can tell, and until then it is the rig's.

    If it is the candidate's, a `symptom` makes it a fail, and none makes it untestable.
    """

    def __init__(self, message: str, detail: str = "", symptom: str | None = None) -> None:
        super().__init__(message, detail)
        self.symptom = symptom


class NotReady(Untestable):
    """A workload runs and never turns ready. For a candidate, the control must first show that it could."""


class BuildFault(Exception):
    """The build behaved wrongly, which breaks the step that was running."""

    def __init__(self, reason: str, symptom: str) -> None:
        super().__init__(reason)
        self.symptom = symptom


class NoAnswer(BuildFault):
    """Fission did not answer, with no sign of why. A broken cluster can bring that about too."""

    def __init__(self, reason: str, symptom: str = "calls-fail") -> None:
        super().__init__(reason, symptom)


class DryRun(Exception):
    """A dry run has checked its input, and stops here. `steps` say what it would have done."""

    def __init__(self, steps: list[str], untried: Sequence[str] | None = None) -> None:
        """`untried` are the changed files that it would leave uncovered, where that is known."""
        super().__init__("; ".join(steps))
        self.steps, self.untried = steps, untried


class Interrupted(KeyboardInterrupt):
    """A signal asked us to stop. Not an Exception, so that no library's handler swallows it."""

    def __init__(self, signum: int) -> None:
        super().__init__(signum)
        self.signum = signum


def explained(error: Exception) -> PipelineError:
    """Whatever went wrong, as an error of ours."""
    if isinstance(error, PipelineError):
        return error
    if isinstance(error, OSError):
        return RigError(f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}.")
    return RigError(f"Unexpected {error!r}. This is our bug; FISSION_PIPELINE_DEBUG=1 shows where.")


def root_cause(error: BaseException) -> str:
    """What lies at the bottom of a network library's chain of errors, with no full stop."""
    while (
        deeper := getattr(error, "reason", None)
        or error.__cause__
        or next((one for one in error.args if isinstance(one, BaseException)), None)
    ):
        if not isinstance(deeper, BaseException):
            return " ".join(str(deeper).split()).rstrip(".")
        error = deeper
    return " ".join(str(getattr(error, "strerror", None) or error).split()).rstrip(".")


def spelled(name: str) -> str:
    """An argument's name as the flag that a message names."""
    return "--" + name.replace("_", "-")
