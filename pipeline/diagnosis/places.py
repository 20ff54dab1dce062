"""Where in a checkout the code behind a cause is, and what a fork changed there."""

import dataclasses

from pipeline.diagnosis.advice import ADVICE
from pipeline.model import Cause, Finding, Place
from pipeline.source import history
from pipeline.source.checkout import Checkout

# Each is a POSIX extended pattern, and the folder to search: a fork moves lines and files.
LANDMARKS = {
    "validity": ((r"^func .*\) IsValid\(", "pkg/executor/executortype/poolmgr", "judges a cached pod"),),
    "listers": (
        (r"podListers?\[[^]]+\] *= ", "pkg/executor", "gives a namespace its pod lister"),
        (r"gpm\.podListers?\[[^]]+\](\.|$)", "pkg/executor", "reads the pool manager's lister"),
    ),
    "untap": (
        (r"^func .*\) [uU]nTapService\(", "pkg", "carries the untap"),
        (r"go [A-Za-z.]*[uU]nTapService\(", "pkg/router", "sends the untap in the background"),
    ),
    "mark": ((r"case markAvailable|^func .*\) MarkAvailable\(", "pkg/executor/fscache", "frees the pod"),),
    "key": ((r"^func (CacheKeyURG?FromMeta|CacheKeyUGFromMeta)\(", "pkg/crd", "makes a cache key"),),
    "once": ((r"\.OnceOnly", "pkg/executor", "skips the cache"),),
    "reaper": ((r'"release idle function resources"', "pkg/executor", "releases idle pods"),),
    "cpu": ((r"currentCPUUsage\.Cmp", "pkg/executor", "compares a pod's CPU use with its limit"),),
}
# Tests and the other executors have functions of the same names.
_ELSEWHERE = (":!*_test.go", ":!*/newdeploy/*", ":!*/executortype/container/*")
_MOST_PER_PATTERN = 6
_MOST_DIFF_LINES = 400


def locate(cause: Cause, checkout: Checkout, commit: str) -> Cause:
    """`cause`, with its places and the fork's changes to their files."""
    names = [
        name for id_ in cause.candidates or (cause.id,) if id_ in ADVICE for name in ADVICE[id_].landmarks
    ]
    places = tuple(
        Place(path, line, what)
        for name in dict.fromkeys(names)
        for pattern, folder, what in LANDMARKS[name]
        for path, line, _ in checkout.grep(commit, pattern, [f"{folder}/*.go", *_ELSEWHERE])[
            :_MOST_PER_PATTERN
        ]
    )
    if not places:
        return cause
    diff = ""
    if tag := history.upstream_tag(checkout, commit):
        diff = history.diff(checkout, checkout.resolve(tag), commit, sorted({place.path for place in places}))
        remark = f"{checkout.name} {'has changed' if diff else 'has not changed'} these files since {tag}."
    else:
        remark = f"{checkout.name} descends from no tag such as v1.22.0, so its own changes cannot be shown."
    evidence = (*cause.evidence, Finding(remark))
    return dataclasses.replace(cause, places=places, fork_diff=_shortened(diff) or None, evidence=evidence)


def _shortened(diff: str) -> str:
    lines = diff.splitlines(keepends=True)
    more = len(lines) - _MOST_DIFF_LINES
    return "".join(lines[:_MOST_DIFF_LINES]) + (f"... and {more} more lines\n" if more > 0 else "")
