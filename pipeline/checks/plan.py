"""What a smoke is asked to do."""

import os
import shlex
import shutil
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from pipeline.arguments import whole_number
from pipeline.checks.catalog import CheckEntry, built_in, coded, is_place, scenarios_at
from pipeline.checks.environment_spec import read_spec
from pipeline.checks.scenario.format import CallStep, Scenario
from pipeline.checks.specs.folder import Specs, read_specs
from pipeline.checks.specs.routes import requests_for
from pipeline.checks.upstream_suite import images_in
from pipeline.errors import UsageError
from pipeline.evidence import Json
from pipeline.settings.target import Target
from pipeline.settings.token import read_token
from pipeline.settings.values import is_image
from pipeline.source.components import Footprint

DEFAULT = ("reuse",)


@dataclass(frozen=True)
class SmokePlan:
    entries: tuple[CheckEntry, ...] = field(default_factory=lambda: tuple(coded(DEFAULT)))
    """In the order that they were asked for."""
    invokes: int = 10
    command: tuple[str, ...] = ()
    stop_early: bool = False
    """Stop calling once a leak is proven. Always so for the user's own functions."""
    token: str | None = field(default=None, repr=False)
    auto: bool = False
    """Each candidate also gets the checks for what it reaches."""
    extras: Mapping[str, str | None] = field(default_factory=dict)
    """The checks that the user did not name, each with why it runs. They wait on the others' passing."""
    environment_spec: Json = field(default_factory=dict, repr=False)
    everything: bool = False
    """Whether `all` was asked for."""
    disposable: bool = True
    """Otherwise `auto` adds no check that needs such a target."""
    only_compares: bool = False
    """Every check is a guard."""
    compare: bool = True
    """Otherwise not even `auto` and `all` compare behaviour."""
    specs: Specs | None = None

    @property
    def scenarios(self) -> list[Scenario]:
        """Those that the user has named."""
        return [
            one.body for one in self.entries if isinstance(one.body, Scenario) and one.name not in self.extras
        ]

    @property
    def requests(self) -> dict[str, CallStep]:
        """Those that the specs get, by title."""
        return requests_for(self.specs, self.scenarios) if self.specs else {}

    @property
    def images(self) -> list[str]:
        """The user's own that the checks need."""
        steps = [step for one in self.scenarios for step in one.steps]
        return [
            *(self.specs.images if self.specs else ()),
            *(step.function.image for step in steps if step.function and step.function.image),
            *(images_in(os.environ).values() if "upstream" in self.checks else ()),
        ]

    @property
    def checks(self) -> tuple[str, ...]:
        return tuple(entry.name for entry in self.entries)

    @property
    def guards(self) -> frozenset[str]:
        """These count against a candidate only when the control passes them."""
        return frozenset(
            entry.name
            for entry in self.entries
            if self.only_compares or (entry.name in self.extras and entry.role != "question")
        )

    @property
    def compares_behaviour(self) -> bool:
        return self.compare and (self.auto or self.everything)

    @property
    def reads_source(self) -> bool:
        return any(entry.reads_source for entry in self.entries)

    @property
    def runs_cli(self) -> bool:
        by_cli = self.specs and self.specs.for_cli and self.disposable
        return bool(by_cli) or any(entry.runs_cli for entry in self.entries)

    @property
    def needs_cluster(self) -> bool:
        return self.auto or not all(entry.reads_source and entry.calls is None for entry in self.entries)

    @property
    def runs_programs(self) -> bool:
        """The user's, which may change from one smoke to the next."""
        scenarios = (entry.body for entry in self.entries if isinstance(entry.body, Scenario))
        return bool(self.command) or any(step.run for one in scenarios for step in one.steps)

    def needs_own_function(self, target: Target) -> bool:
        calls = {entry.calls for entry in self.entries}
        return "ours" in calls or ("any" in calls and not target.functions)

    def for_changes(self, footprints: Sequence[Footprint]) -> "SmokePlan":
        """With what `auto` adds for these changes."""
        others = (
            one
            for one in built_in().values()
            if one.name not in self.checks and (self.disposable or not one.disposable)
        )
        chosen = (
            [(one, why) for one in others for change in footprints if (why := one.why_for(change))]
            if self.auto
            else []
        )
        added = {one.name: one for one, _ in chosen}
        extras = {**self.extras, **{one.name: why for one, why in reversed(chosen)}}
        return replace(self, entries=(*self.entries, *added.values()), extras=extras)

    def for_control(self, footprints: Sequence[Footprint]) -> "SmokePlan":
        """What the control runs before any candidate. A guard waits until a candidate gives cause.

        A live cluster's figures are taken now, as later they would cost restarts.
        """
        plan, roles = self.for_changes(footprints), ["question", *["comparison"] * (not self.disposable)]
        return plan.only(
            [one.name for one in plan.entries if one.name not in plan.extras or one.role in roles]
        )

    def only(self, names: Collection[str]) -> "SmokePlan":
        return replace(self, entries=tuple(one for one in self.entries if one.name in names), auto=False)

    def in_order(self, target: Target) -> list[CheckEntry]:
        """What the user asked about comes first. A check of any function runs once for each of the user's."""
        entries = sorted(self.entries, key=lambda entry: (entry.name in self.extras, entry.order))
        return [
            replace(entry, function=name or entry.function)
            for entry in entries
            for name in (target.functions if entry.calls == "any" and target.functions else [None])
        ]

    def described(self, target: Target) -> str:
        whom = f"function {', '.join(target.functions)}" if target.functions else "a new function"
        names = ", ".join(
            [*self.checks, "the guards for what each candidate reaches"] if self.auto else self.checks
        )
        entries = (*self.entries, *(built_in().values() if self.auto else ()))
        steps = [step for entry in entries if isinstance(entry.body, Scenario) for step in entry.body.steps]
        kinds = {str(step.apply["kind"]) for step in steps if step.apply}
        own = ", ".join(["Function", *sorted(kinds - {"Function"})])
        made = f"; its scenarios make and remove objects of their own: {own}" if steps else ""
        if programs := sorted({step.run[0] for step in steps if step.run}):
            made += f"; on this machine they run: {', '.join(programs)}"
        if self.specs:
            requests = ", ".join(self.requests) or "no request"
            made += f"; a copy of the specs in {self.specs.name} is applied, and gets {requests}"
        calls = f"with up to {self.invokes} calls for reuse{made}"
        return f"check {names} on {whom} in {namespace_phrase(target)}, {calls}"


def namespace_phrase(target: Target) -> str:
    if target.makes_up_namespace:
        return "a new namespace"
    unless = ", or the chart's own default if that is not served" if target.follows_chart_namespace else ""
    return f"namespace {target.namespace}{unless if target.values else ''}"


def plan_smoke(
    target: Target, names: Sequence[str], command: str | None, invokes: int | str, *, auto: bool = False
) -> SmokePlan:
    """`auto` is the default, where nothing is named."""
    words = () if command is None else _words(command)
    if target.prepare and not shutil.which(program := target.prepare[0]):
        raise UsageError(f"--prepare names {program}, which cannot be run. Check its path and its mode.")
    asked = [
        name.strip() for value in names for name in ([value] if os.path.lexists(value) else value.split(","))
    ]
    asked = asked or ([] if words else ["auto" if auto else "reuse"])
    known, named = built_in(), dict[str, CheckEntry]()
    for name in sorted(asked, key=lambda name: name != "all"):
        for entry in _entries(name, known):
            if named.setdefault(entry.name, entry) != entry or (
                entry.name in ("command", "specs", *known) and entry != known.get(entry.name)
            ):
                raise UsageError(f"Two checks are named {entry.name}. Rename the file {name}.")
    if not target.is_disposable:
        known = {name: entry for name, entry in known.items() if not entry.disposable}
        if unfit := [name for name, entry in named.items() if entry.disposable]:
            raise UsageError(f"The check {unfit[0]} runs only in the lab or on a disposable target.")
    extras = {
        name: one for name, one in known.items() if "all" in asked and name not in named and not one.by_name
    }
    # Only the control can say which of the user's routes, or of upstream's tests, ought to work.
    guards = [*(one for one in named.values() if one.by_name), *coded(["specs"] if target.specs else [])]
    extras |= {one.name: one for one in guards}
    named = {name: one for name, one in named.items() if name not in extras}
    # The control needs a check of its own.
    if not (named or words):
        named = {"healthy": known["healthy"]}
    if "upstream" in extras and (
        odd := [key for key, one in images_in(os.environ).items() if not is_image(one)]
    ):
        raise UsageError(f"{odd[0]} is no image's name. Set it to one, or unset it.")
    entries = (*named.values(), *extras.values(), *coded(["command"] if words else []))
    invokes, token = whole_number("invokes", invokes, 4, 1000), read_token(target.calls)
    spec = read_spec(target.environment_spec) if target.environment_spec else {}
    return SmokePlan(
        entries,
        invokes,
        words,
        token=token,
        auto="auto" in asked,
        extras=dict.fromkeys(extras),
        environment_spec=spec,
        everything="all" in asked,
        disposable=target.is_disposable,
        specs=read_specs(target.specs) if target.specs else None,
    )


def _entries(name: str, known: Mapping[str, CheckEntry]) -> list[CheckEntry]:
    if name in known:
        return [known[name]]
    if name in ("auto", "all"):
        return [known[one] for one in DEFAULT]
    if is_place(name) or os.path.lexists(name):
        return scenarios_at(name)
    raise UsageError(
        f"--check takes auto, all, a scenario file or a name from the `checks` task, not {name!r}."
    )


def _words(command: str) -> tuple[str, ...]:
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise UsageError(f"--check-command cannot be split into words: {error}.") from error
    if not words or not shutil.which(words[0]):
        raise UsageError(
            f"--check-command names {command!r}, which is no program that can be run. Check its path."
        )
    return tuple(words)
