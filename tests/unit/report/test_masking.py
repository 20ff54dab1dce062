import base64
from urllib.parse import quote

import pytest

from pipeline.masking import REDACTED, Secrets
from pipeline.model import Result, Trial
from pipeline.patch.patches import make_patch
from pipeline.progress import Progress
from pipeline.report.journal import Journal, open_journal, record_patch
from pipeline.report.render import FORMATS, render
from pipeline.report.store import ResultFolder, load
from tests.support.repos import contents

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
