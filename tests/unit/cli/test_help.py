import re

import pytest

from pipeline.cli.commands import COMMANDS
from pipeline.cli.running import run_command

WITH_FORMAT = {one: flag.help for one in COMMANDS for flag in one.flags if flag.name == "format"}


@pytest.mark.parametrize("command", WITH_FORMAT, ids=lambda command: command.name)
def test_the_help_names_each_format_that_a_task_takes(command, capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    assert run_command(command, {"format": "none"}, dry=False) == 2
    taken = re.search(r"takes one of (.*), not", capsys.readouterr().err)[1].split(", ")
    assert re.split(r", | or ", WITH_FORMAT[command].replace(" (the default)", "").rstrip(".")) == taken
