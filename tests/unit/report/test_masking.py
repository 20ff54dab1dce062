import base64
import random
from urllib.parse import quote

import pytest

from pipeline.masking import REDACTED, Secrets
from pipeline.model import BehaviourChange, Result, Trial
from pipeline.patch.patches import make_patch
from pipeline.progress import Progress
from pipeline.report.journal import Journal, open_journal, record_patch
from pipeline.report.render import FORMATS, render
from pipeline.report.store import ResultFolder, load
from tests.support.repos import Repo, contents

SECRET = 'hunter2<&"/_*hunter2'
PATCH = make_patch("fix.patch", f"--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+{SECRET}\n".encode())


def saved(results, *secrets):
    run = ResultFolder.create(results, "validate")
    run.secrets.add(*secrets)
    log = f"error: {quote(SECRET, safe='')} {base64.b64encode(SECRET.encode()).decode()}"
    with open_journal(Journal(run, Result("validate")), Progress()) as journal:
        patch, logs = record_patch(run, "fix", PATCH), {"router": run.keep("fix", "router.log", log)}
        journal.add_trial(
            Trial("fix.patch", "c" * 40, "untestable", "build", f"It said {SECRET}.", patch=patch, logs=logs)
        )
        journal.note(f"Also {SECRET}.")
    return journal


def test_a_secret_is_in_no_file_and_no_format_however_it_is_spelled(tmp_path):
    journal = saved(tmp_path, SECRET)
    files = contents(journal.run.folder)
    shown = {form: render(journal.result, form, journal.run.folder).encode() for form in FORMATS}
    assert [
        name for name, data in (files | shown).items() if b"hunter2" in data or b"redacted" not in data
    ] == []
    assert files["fix/router.log"].count(b"redacted") == 2


def test_a_masked_patch_keeps_the_hash_of_what_was_tried_and_says_that_it_differs(tmp_path):
    journal = saved(tmp_path, SECRET)
    [trial] = load(journal.run.folder).trials
    assert trial.patch.sha256 == PATCH.sha256
    assert (journal.run.folder / trial.patch.file).read_text().startswith("Secrets are masked")


NOISE = b"\0" + random.Random(1).randbytes(4000)
KEY = "0123456789-abcdefghijklmnopqrstuvwxyz-ABCDEFGHIJKLMNOPQRSTUVWXYZ"


@pytest.mark.parametrize(
    ("old", "new", "dropped"),
    [
        (b"\0", NOISE + KEY.encode(), [True, False]),
        (b"\0" + KEY.encode(), b"\0", [False, True]),
        (b"\0", f"token={KEY}".encode("utf-16"), [True, False]),
        (NOISE, NOISE + NOISE[:100][::-1] + KEY.encode(), [True, False]),
        (NOISE + KEY[:50].encode(), NOISE + KEY.encode(), [True, False]),
        (b"\0", NOISE, [False, False]),
        (NOISE, NOISE + b"nothing of note", [False, False]),
    ],
    ids=["added", "removed", "UTF-16", "in a delta", "partly in a delta", "none", "none in a delta"],
)
def test_a_binary_hunk_that_holds_a_secret_is_left_out_of_the_saved_patch(tmp_path, old, new, dropped):
    repo = Repo(tmp_path / "repo", {"file": old})
    repo.write({"file": new})
    patch, run = repo.raw("diff", "--binary"), ResultFolder.create(tmp_path, "validate")
    run.secrets.add(KEY)
    kept = (run.folder / run.keep("fix", "change.patch", patch)).read_bytes()
    hunks = patch.partition(b"GIT binary patch\n")[2].strip().split(b"\n\n")
    assert [hunk.split(b"\n")[1] not in kept for hunk in hunks] == dropped
    assert kept.startswith(b"Secrets are masked") if any(dropped) else kept == patch


def test_a_binary_hunk_that_cannot_be_read_is_left_out():
    (secrets := Secrets()).add(KEY)
    assert secrets.mask("GIT binary patch\nliteral 4\nDabcde\n").endswith(f"literal 4\n{REDACTED}\n")


def test_a_secret_that_is_also_one_of_a_results_own_words_leaves_it_readable(tmp_path):
    journal = saved(tmp_path, "untestable", "finished", "c" * 10, "change.patch", "redacted")
    result = load(journal.run.folder)
    [trial] = result.trials
    assert (result.status, trial.verdict, trial.commit) == ("finished", "untestable", "c" * 40)
    assert (journal.run.folder / trial.patch.file).read_bytes() == PATCH.text


@pytest.mark.parametrize(
    ("secret", "text", "masked"),
    [
        ("admin", "admin administers", f"{REDACTED} administers"),
        (f"{'a' * 20}\n{'b' * 20}\n", f"+{'a' * 20}\n+{'b' * 20}\n", f"+{REDACTED}\n+{REDACTED}\n"),
    ],
)
def test_a_short_secret_is_masked_as_a_word_and_a_long_one_line_by_line(secret, text, masked):
    (secrets := Secrets()).add(secret)
    assert secrets.mask(text) == masked


def test_a_part_of_the_secrets_tells_the_whole_and_masks_only_its_own():
    (whole := Secrets()).add("a-guess")
    (part := Secrets(part_of=whole)).add("a-login")
    assert [one.mask("a-guess a-login").count(REDACTED) for one in (whole, part)] == [2, 1]


def test_a_secret_is_masked_in_every_part_of_a_change_in_behaviour():
    (secrets := Secrets()).add("hunter2hunter2", "object")
    change = BehaviourChange("7c1f2a", "object", "a", "b", "data.hunter2hunter2", {"hunter2hunter2": 1}, None)
    masked = secrets.mask_within(change)
    assert "hunter2" not in repr(masked) and masked.where == "object"
