"""Verdicts that no function's call decides."""

import pytest

from pipeline.sample import sample_patch


@pytest.mark.parametrize(("answer", "code"), [(0, 0), (7, 1), (125, 3), (126, 4)])
def test_the_users_command_answers_by_exit_code(cli, target, answer, code):
    target(repository=None)
    ended = cli.json("smoke", "--yes", "--check-command", f"sh -c 'echo last words >&2; exit {answer}'")
    assert ended.code == code, ended
    assert "last words" in ended.trials["deployed"]["reason"]


def test_a_command_that_fails_without_the_function_that_it_was_owed_blames_no_build(cli):
    ended = cli.json("smoke", "--yes", "--check-command", """sh -c 'test -n "$FUNCTION_URL"'""")
    assert ended.code == 4, ended
    assert "got no function" in " ".join(ended.trials["deployed"]["warnings"])


def test_an_unchanged_binary_is_noticed_without_a_control(cli):
    ended = cli.json("validate", "--yes", "--no-control", "--patch", sample_patch("comment"))
    assert ended.code == 3, ended
    assert "unchanged" in ended.trials["comment.patch"]["reason"]
