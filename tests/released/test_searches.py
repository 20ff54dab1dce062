"""A half-done bisect and a nightly history that the first release saved are found again."""

import hashlib
import html
import json
import shutil

from tests.released.user import FILES, assert_holds, stored

SEARCHES = stored("searches.json")
BISECT = ("bisect", "--good", "good", "--bad", "bad")
NIGHTLY = ("nightly", "--branch", "main")


def key_of(*parts):
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def restore_state(user, name):
    """Puts the saved files where the first release had them, and returns the flags that it was given."""
    search = SEARCHES[name]
    state = shutil.copytree(FILES / "searches" / name, user.folder / "results", dirs_exist_ok=True) / "state"
    if "key" in search:
        # This key holds absolute paths, so the files are named here, by the first release's rule.
        question = key_of(*json.loads(json.dumps(search["key"]).replace("@FOLDER@", str(user.folder))))
        ends = user.git("-C", "fission", "rev-parse", "good", "bad").split()
        for task, rest in (("bisect", ends), ("nightly", ["main"])):
            (state / f"{task}.json").rename(state / f"{task}-{key_of(question, *rest)[:16]}.json")
    return (*search["flags"], "--results", "results", "--format", "json")


def saved(name, task):
    [file] = FILES.glob(f"searches/{name}/state/{task}*.json")
    return stored(file)["state"]


def plans(user, *words):
    return [" ".join(document["plan"]).lower() for document in user.documents("--dry", *words)]


def test_each_bisect_goes_on_and_a_night_with_nothing_new_gives_its_history(user, server):
    flags = {name: restore_state(user, name) for name in SEARCHES}
    states = {name: saved(name, "nightly") for name in SEARCHES}
    both = plans(user, *(word for given in flags.values() for word in (*BISECT, *given, *NIGHTLY, *given)))
    for name, bisect, nightly in zip(SEARCHES, both[::2], both[1::2], strict=True):
        assert "go on from 5 saved trials" in bisect, name
        # Before the real runs, which would go to a cluster if they found no history.
        assert states[name]["nights"][-1]["commit"][:7] in nightly, name
        assert states[name]["baseline"]["commit"][:7] in nightly, name

    # Invoke stops at the first task that does not exit 0, so the branches that pass go first.
    for names, code in ((["labelled", "paths", "lab"], 1), (["tenant"], 3)):
        words = [word for name in names for word in (*NIGHTLY, *flags[name])]
        results = user.documents(*words, "--webhook-env", "HOOK", code=code, env={"HOOK": server.url})
        assert_holds(results, [{"history": states[name]["nights"]} for name in names])
    assert [post["text"] for post in server.posted] == [html.escape(states["lab"]["unsent"][0], quote=False)]


def test_another_question_does_not_take_up_the_saved_search(user):
    flags = restore_state(user, "labelled")
    (user.folder / "check.sh").write_text("exit 1\n")
    [plan] = plans(user, *BISECT, *flags)
    assert "saved trial" not in plan


def test_a_resumed_bisect_has_its_trials_and_their_logs_and_a_spent_budget_exits_3(user):
    flags, trials = restore_state(user, "labelled"), saved("labelled", "bisect")["trials"]
    [result] = user.documents(*BISECT, *flags, "--budget", "0.001s", "--yes", code=3)
    assert_holds(result["trials"], [{**trial, "logs": {}} for trial in trials])
    assert result["suspects"]
    for trial in result["trials"]:
        log = user.folder / "results" / result["id"] / trial["logs"]["executor"]
        assert log.read_text().startswith("The executor of step")
