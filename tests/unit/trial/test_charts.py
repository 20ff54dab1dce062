import pytest

from pipeline.errors import RigError, Untestable
from pipeline.trial.charts import chart_change

ROUTER, TIMER, VALUES = "c/templates/router.yaml", "c/templates/timer.yaml", "c/values.yaml"


def change(ours, plain, changed):
    """Each is what the candidate renders otherwise than the control."""

    def render(tree, is_plain):
        own = plain if is_plain else ours
        if tree == "new" and isinstance(own, Exception):
            raise own
        return {ROUTER: "replicas: 1", TIMER: "a: b", **(own if tree == "new" else {})}

    return chart_change(render, "old", "new", changed)


def test_a_default_that_our_values_hide_is_named_though_the_chart_changes_elsewhere():
    note = {TIMER: "a: b\nnote: v"}
    found = change(note, {**note, ROUTER: "replicas: 0"}, [TIMER, VALUES])
    assert (found.differs, found.idle) == (True, ())
    assert found.hidden == (
        f"{ROUTER}: with the chart's defaults it changes at `replicas: 0`, which our values hide.",
    )


def test_a_change_that_shows_either_way_hides_nothing():
    note = {TIMER: "a: c"}
    assert change(note, note, [TIMER]).hidden == ()


def test_a_chart_that_renders_only_with_our_values_is_untestable():
    with pytest.raises(Untestable, match="with its own defaults: no value"):
        change({}, RigError("no value"), [VALUES])
