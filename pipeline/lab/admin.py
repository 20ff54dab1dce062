"""The part of the lab that runs as root, one at a time: `up OWNER DEBIAN PATH SECONDS` or `down`.

A failure is one JSON object on stdout, for the unprivileged side to raise again.
"""

import json
import os
import sys
from pathlib import Path

import filelock

from pipeline.errors import Interrupted, PipelineError, RigError, explained
from pipeline.lab import patience, starting, state, stopping
from pipeline.lab.programs import SYSTEM_PATH
from pipeline.signals import interrupts_deferred, interrupts_raised

_LOCK = "/run/fission-lab.lock"
_LOCK_SECONDS = 300


def _up(owner: str, debian: str, path: str, seconds: str) -> None:
    if (record := state.load()) and record.ready:
        return
    os.environ["PATH"] = path
    # An argument, as sudo drops the user's variables.
    os.environ[patience.VARIABLE] = seconds
    stopping.stop()
    try:
        starting.start(int(owner), Path(debian))
    except BaseException:
        _down()
        raise


def _down() -> None:
    with interrupts_deferred():
        stopping.stop()


def main(verb: str, *words: str) -> int:
    os.umask(0o022)
    os.environ["PATH"] = SYSTEM_PATH
    try:
        with interrupts_raised(), filelock.FileLock(_LOCK, timeout=_LOCK_SECONDS, mode=0o600):
            if verb == "up":
                _up(*words)
            else:
                _down()
    except filelock.Timeout:
        return _fail(RigError(f"Another command has held the lab for {_LOCK_SECONDS} s. Stop it, and retry."))
    except Interrupted:
        return _fail(RigError(f"The lab's `{verb}` was interrupted."))
    except OSError as error:
        return _fail(RigError(f"The lab's `{verb}` failed: {error}."))
    except Exception as error:
        return _fail(explained(error))
    return 0


def _fail(error: PipelineError) -> int:
    json.dump({"message": str(error), "detail": error.detail}, sys.stdout)
    return 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
