"""The keys of saved searches. Commit 49fdea7 computed those in saved_keys.json, so never regenerate it."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from pipeline.bisect.question import Question
from pipeline.checks.catalog import built_in
from pipeline.checks.plan import plan_smoke
from pipeline.settings.target import Target

SAVED = json.loads(Path(__file__).with_name("saved_keys.json").read_text())


@pytest.fixture(autouse=True)
def own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (file := tmp_path / "own.yaml").write_text(SAVED["own.yaml"])
    return file


def plan(asked):
    return plan_smoke(Target(), [asked] if asked else [], None, 10)


def key(smoke):
    return list(Question("https://example.invalid/fission.git", Target(), smoke, (), 0.95, 60).key)


@pytest.mark.parametrize("asked", SAVED["keys"])
def test_a_saved_key_is_found_whatever_the_built_in_checks_now_do(asked):
    smoke, other_scenario = plan(asked), plan("own.yaml").entries[0].body
    assert key(smoke) == SAVED["keys"][asked]

    known = built_in()
    edited = tuple(replace(one, body=other_scenario) if one.name in known else one for one in smoke.entries)
    assert key(replace(smoke, entries=edited)) == SAVED["keys"][asked]


@pytest.mark.parametrize("asked", ["all", "all,http", "update,all,latency", "all,own.yaml"])
def test_the_key_of_all_does_not_depend_on_which_checks_it_adds(asked):
    smoke, named = plan(asked), asked.replace(".yaml", "").split(",")
    extras = {name: None for name in smoke.checks if name not in named}
    entries = tuple(one for one in smoke.entries if one.name != "burst")
    assert key(replace(smoke, entries=entries, extras=extras)) == SAVED["keys"][asked]


def test_an_edit_of_the_users_own_scenario_asks_another_question(own):
    own.write_text(SAVED["own.yaml"].replace("200", "201"))
    assert not set(key(plan("own.yaml"))) & set(SAVED["keys"]["own.yaml"])
