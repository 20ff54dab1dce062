import pytest

from pipeline.cli.commands import COMMANDS
from pipeline.cli.program import main


@pytest.fixture
def typed(monkeypatch, tmp_path, capsys):
    def run(*words):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr("sys.argv", ["fission-pipeline", *words])
        with pytest.raises(SystemExit) as ended:
            main()
        assert list(tmp_path.iterdir()) == []
        return ended.value.code, "".join(capsys.readouterr())

    return run


@pytest.mark.parametrize("words", [*([one.name] for one in COMMANDS), ["apply", "--patch"]], ids=" ".join)
def test_help_is_shown_and_nothing_is_done(typed, words):
    code, said = typed(*words, "--help")
    assert code == 0
    assert f"{words[0]} [--options]" in said or f"{words[0]} [other tasks" in said


@pytest.mark.parametrize("flag", ["--dry", "--force", "-x"])
def test_a_flag_is_not_the_name_of_a_folder(typed, flag):
    code, said = typed("sample", flag)
    assert (code, "is a flag" in said) == (2, True)


def test_dry_after_a_flag_that_lacks_its_value_starts_no_real_run(typed):
    assert typed("apply", "--results", "--dry") == (2, "Error: --results needs a value.\n")
