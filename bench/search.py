"""`python -m bench.search` prints the simulation's figures in bench/README.md."""

import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from statistics import mean

from tabulate import tabulate

from bench.plain_git import PlainGit
from bench.simulation import MOST_COMMITS, SCENARIOS, Answer, History, build_limit, draw, search

# For each scenario. Git takes 80 ms a history, thirty times as long as the search.
_HISTORIES = 400
_HEADERS = ("Histories", "Search", "Culprit", "Range", "Wrong", "Gave up", "Builds", "Smokes")


def _figures(histories: Sequence[History], answers: Sequence[Answer]) -> list[str]:
    right = [a for history, a in zip(histories, answers, strict=True) if history.culprit in a.suspects]
    named = sum(len(answer.suspects) == 1 for answer in right)
    gave_up = sum(not answer.suspects for answer in answers)
    counts = (named, len(right) - named, len(answers) - len(right) - gave_up, gave_up)
    costs = (mean(answer.builds for answer in answers), mean(answer.runs for answer in answers))
    return [f"{number / len(answers):.1%}" for number in counts] + [f"{cost:.1f}" for cost in costs]


def _report(git: PlainGit) -> str:
    rows, claims, spare = [], [], []
    for scenario in SCENARIOS:
        histories = [draw(scenario, number) for number in range(_HISTORIES)]
        ours = [search(history) for history in histories]
        rows.append([scenario.name, "bisect", *_figures(histories, ours)])
        rows.append(["", "git bisect run", *_figures(histories, [git.bisect(h) for h in histories])])
        for history, answer in zip(histories, ours, strict=True):
            if answer.confidence:
                claims.append((answer.confidence, history.culprit in answer.suspects))
            if scenario is SCENARIOS[0]:
                spare.append(build_limit(history.size) - answer.builds)
    return (
        f"{tabulate(rows, _HEADERS, 'github', disable_numparse=True)}\n\n"
        f"{len(claims)} answers claimed {mean(claim for claim, _ in claims):.1%} on average, "
        f"and {mean(right for _, right in claims):.1%} were right.\n"
        f"A steady fault stayed {min(spare)} or more builds under ceil(log2 n) + 4.\n"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.stdout.write(_report(PlainGit(Path(scratch), MOST_COMMITS)))
