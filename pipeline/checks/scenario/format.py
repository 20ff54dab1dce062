"""What a scenario file may hold. `python -m pipeline.checks.scenario.format` writes the JSON Schema for editors."""

import contextlib
import json
import re
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PrivateAttr,
    WithJsonSchema,
    model_validator,
)

from pipeline.paths import resource
from pipeline.settings.values import is_image

SCHEMA_FILE = "manifests/scenario.schema.json"
MOST_TEXT = 4 << 20
NAME = r"^[a-z]([a-z0-9-]{0,18}[a-z0-9])?$"
KIND = r"^[A-Z][A-Za-z0-9]*$"
REFERENCE = re.compile(r"\$\{([a-z0-9-]+)\}")
BUILT_IN_NAMES = ("namespace", "runtime-image", "router-login", "cli-namespace", "second-namespace")
SECOND_NAMESPACE = "smoke-second"
API_VERSION = r"^([a-z0-9][a-z0-9.-]*/)?v\w+$"


class Unquoted(str):
    """A scalar that was written without quotes. It is text, except where an object or a number is wanted."""


def typed(value: Any) -> Any:
    """Only what JSON would read as a number, a boolean or null is one: `010`, `no` and a date stay text."""
    if isinstance(value, dict):
        return {str(key): typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [typed(item) for item in value]
    if isinstance(value, Unquoted) and re.fullmatch(r"true|false|null|-?\d{1,18}(\.\d+)?", value):
        with contextlib.suppress(ValueError):
            return json.loads(value)
    return str(value) if isinstance(value, str) else value


def expanded(value: Any) -> Any:
    """`{repeat: TEXT, times: N}` stands for a long text."""
    if not (isinstance(value, dict) and value.keys() == {"repeat", "times"}):
        return value
    text, times = value["repeat"], typed(value["times"])
    if not (isinstance(text, str) and isinstance(times, int) and 0 <= len(text) * times <= MOST_TEXT):
        raise ValueError(f"takes a text to repeat and a number of times, up to {MOST_TEXT >> 20} MB in all")
    return text * times


def _expanded_within(value: Any) -> Any:
    if isinstance(value := expanded(value), dict):
        return {key: _expanded_within(item) for key, item in value.items()}
    return [_expanded_within(item) for item in value] if isinstance(value, list) else value


def _seconds(value: Any) -> float:
    found = re.fullmatch(r"(\d{1,4}(?:\.\d+)?)(s|m|ms)?", str(value))
    if not found or not 0 < (seconds := float(found[1]) * {"m": 60, "ms": 0.001}.get(found[2], 1)) <= 600:
        raise ValueError("takes a time of up to 10m, such as 10s")
    return seconds


def _headers(headers: dict[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        if not (
            re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII) and value.isascii() and value.isprintable()
        ):
            raise ValueError(f"takes names and values of one line of ASCII, which {name[:40]!r} is not")
    return headers


def _null_as_none(value: Any) -> Any:
    return None if isinstance(value, Unquoted) and value == "null" else value


def _not_empty(text: str) -> str:
    if not text:
        raise ValueError("is empty, and every text holds that")
    return text


def _command(words: list[str]) -> list[str]:
    if not words[0] or any("\0" in word for word in words):
        raise ValueError("takes a program and its arguments, with no NUL in them")
    return words


def _without_query(route: str) -> str:
    if "?" in route:
        raise ValueError("takes a path alone; give the rest under query")
    return route


def _image(name: str) -> str:
    if not is_image(name):
        raise ValueError("takes an image's name, such as registry.example/me/image:1.0")
    return name


def _regular(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"is no regular expression: {error.msg}") from None
    return pattern


def _loose(*types: str) -> WithJsonSchema:
    return WithJsonSchema({"type": list(types)})


Text = Annotated[str, BeforeValidator(expanded), _loose("string", "number", "boolean", "object")]
Seconds = Annotated[float, BeforeValidator(_seconds), _loose("string", "number")]
Name = Annotated[str, Field(pattern=NAME)]
Word = Annotated[str, Field(min_length=1)]
Sought = Annotated[Text, AfterValidator(_not_empty)]
Object = Annotated[dict[str, Any], BeforeValidator(typed), BeforeValidator(_expanded_within)]
Status = Annotated[int, Field(ge=100, le=599)]
Pattern = Annotated[Any, BeforeValidator(_expanded_within)]
UrlPath = Annotated[str, Field(pattern=r"^/[!-~]*$"), AfterValidator(_without_query)]
Headers = Annotated[dict[str, Text], AfterValidator(_headers)]


class ScenarioPart(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    def given(self, *keys: str) -> list[str]:
        return [key for key in keys if getattr(self, key) not in (None, False)]

    def require_one_of(self, *keys: str) -> Self:
        if len(self.given(*keys)) != 1:
            raise ValueError(f"takes exactly one of {', '.join(keys)}")
        return self


class NewFunction(ScenarioPart):
    name: Name
    executor: Literal["poolmgr", "newdeploy", "container"] = "poolmgr"
    code: Text = "first"
    package: Literal["inline", "archive", "source"] = "inline"
    spec: Object = {}
    namespace: Word | None = None
    image: Annotated[str, AfterValidator(_image)] | None = None
    file: Word | None = None
    existing: Word | None = None
    _content: bytes | None = PrivateAttr(None)

    @property
    def content(self) -> bytes:
        return self.code.encode() if self._content is None else self._content

    def has_read(self, content: bytes) -> None:
        """The content of `file`, in which `${name}` is the code's own."""
        self._content = content

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        given = self.model_fields_set
        if self.existing and (odd := given - {"name", "existing", "namespace"}):
            raise ValueError(f"names a function that exists, so it takes no {min(odd)}")
        if given >= {"code", "file"}:
            raise ValueError("takes either code or file")
        if self.image and self.package == "source":
            raise ValueError("can build source only for our own runtime; give your Environment in --specs")
        if self.image and self.executor != "container" and not given & {"code", "file"}:
            raise ValueError("has an image of its own, so it needs code or a file for that runtime")
        return self


class Update(ScenarioPart):
    function: Name
    code: Text


class CallStep(ScenarioPart):
    function: Name | None = None
    component: Word | None = None
    route: UrlPath | None = None
    port: int = Field(8000, ge=1, le=65535)
    method: str = Field("GET", pattern="^[A-Z]{1,20}$")
    path: str = Field("", pattern=r"^(/[!-~]*)?$")
    query: Annotated[str, Field(pattern=r"^[!-~]*$")] | dict[str, Text] = ""
    headers: Headers = {}
    body: Text = ""
    times: int = Field(1, ge=1, le=1000)
    at_once: int = Field(0, ge=0, le=100)
    hang_up: Seconds | None = None

    @model_validator(mode="after")
    def _has_one_receiver(self) -> Self:
        if self.hang_up and self.component:
            raise ValueError("can hang up only on the router")
        return self.require_one_of("function", "component", "route")


class WebSocketStep(ScenarioPart):
    function: Name | None = None
    route: UrlPath | None = None
    send: tuple[Text, ...] = Field(min_length=1)
    every: Seconds = 0.2
    lasting: Seconds | None = None

    @model_validator(mode="after")
    def _has_one_receiver(self) -> Self:
        return self.require_one_of("function", "route")


class RestartStep(ScenarioPart):
    component: Word


class Pods(ScenarioPart):
    function: Name
    reaped: bool = False


class Objects(ScenarioPart):
    """By name or labels; or those that Fission made for one of the scenario's functions, or for its pool."""

    kind: str = Field(pattern=KIND)
    api_version: str | None = Field(None, alias="apiVersion", pattern=API_VERSION)
    name: Word | None = None
    function: Name | None = None
    pool: bool = False
    labels: Annotated[dict[Word, Word], Field(min_length=1)] | None = None
    namespace: Word | None = None

    @model_validator(mode="after")
    def _has_one_selector(self) -> Self:
        return self.require_one_of("name", "function", "pool", "labels")


class PatchStep(Objects):
    merge: Object


class Metric(ScenarioPart):
    component: Word
    name: Word
    labels: dict[str, Text] = {}


class LogStep(ScenarioPart):
    function: Name | None = None
    component: Word | None = None
    container: Literal["fetcher", "builder"] | None = None

    @model_validator(mode="after")
    def _has_one_writer(self) -> Self:
        if self.container and not self.function:
            raise ValueError("takes a container only with the function that it serves")
        return self.require_one_of("function", "component")


class Expect(ScenarioPart):
    status: Status | Annotated[tuple[Status, ...], Field(min_length=1)] | None = None
    headers: dict[str, Annotated[Text | None, BeforeValidator(_null_as_none)]] | None = None
    body: Text | None = None
    json_: Pattern = Field(default=None, alias="json")
    count: int | None = Field(default=None, ge=0)
    object: Pattern = None
    value: float | None = None
    at_least: float | None = None
    at_most: float | None = None
    contains: Sought | None = None
    lacks: Sought | None = None
    matches: Annotated[Sought, AfterValidator(_regular)] | None = None
    faster_than: Seconds | None = None
    refused: Text | None = None
    exit: int | None = Field(default=None, ge=0, le=125)


_AMOUNT = ("at_least", "at_most")
_TEXT = ("contains", "lacks", "matches")
# What each kind of step can expect. Those that only look can also be repeated, by `within` or `holds`.
EXPECTS = {
    "function": (),
    "update": (),
    "call": ("status", "headers", "body", "json_", "faster_than", *_TEXT),
    "websocket": _TEXT,
    "restart": (),
    "pods": ("count", "object", *_AMOUNT),
    "apply": ("refused",),
    "patch": ("refused",),
    "delete": (),
    "get": ("count", "object", *_TEXT, *_AMOUNT),
    "metric": ("value", *_AMOUNT),
    "log": (*_TEXT, "count", *_AMOUNT),
    "run": ("exit", "faster_than", *_TEXT),
    "fission": ("exit", "faster_than", *_TEXT),
}
CHANGES = ("function", "update", "apply", "patch", "delete", "restart")


class Step(ScenarioPart):
    title: Annotated[str, Field(max_length=120)] = ""
    function: NewFunction | None = None
    update: Update | None = None
    call: CallStep | None = None
    websocket: WebSocketStep | None = None
    restart: RestartStep | None = None
    pods: Pods | None = None
    apply: Object | None = None
    patch: PatchStep | None = None
    delete: Objects | None = None
    get: Objects | None = None
    metric: Metric | None = None
    log: LogStep | None = None
    run: Annotated[list[Text], Field(min_length=1), AfterValidator(_command)] | None = None
    fission: Annotated[list[Text], Field(min_length=1), AfterValidator(_command)] | None = None
    files: dict[Annotated[str, Field(pattern=r"^\w[\w.-]*(/\w[\w.-]*)*$")], Text] = {}
    expect: Expect = Expect()
    within: Seconds | None = None
    holds: Seconds | None = None
    background: bool = False
    save: dict[Name, str] = {}
    needs: tuple[str, ...] = ()
    symptom: Name | None = None

    @property
    def names_given(self) -> list[str]:
        if self.function:
            return [self.function.name]
        return [self.apply["metadata"]["name"]] if self.apply else list(self.save)

    @property
    def names_used(self) -> list[str]:
        action = getattr(self, self.kind)
        named = (
            ()
            if self.kind in ("function", "metric")
            else (getattr(action, key, None) for key in ("function", "name"))
        )
        return [*filter(None, named), *REFERENCE.findall(repr(self))]

    @property
    def kind(self) -> str:
        return self.given(*EXPECTS)[0]

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        kind, expected = self.require_one_of(*EXPECTS).kind, self.expect.model_fields_set
        if odd := sorted(expected - set(EXPECTS[kind])):
            raise ValueError(f"is a {kind} step, which cannot expect {odd[0].rstrip('_')}")
        if not expected and kind in ("metric", "log"):
            raise ValueError(f"is a {kind} step with no expect, so it could never fail")
        if kind == "log" and expected & {"count", *_AMOUNT} and "contains" not in expected:
            raise ValueError("counts lines, so it needs contains too")
        if len(self.given("within", "holds")) > (kind not in CHANGES):
            raise ValueError("takes either within or holds, and only if it changes nothing")
        if self.background and (kind in CHANGES or self.save):
            raise ValueError("can run in the background only if it changes and saves nothing")
        if self.call and self.call.hang_up and (expected or self.save):
            raise ValueError("hangs up, so it can expect and save nothing")
        if self.call and self.call.at_once > self.call.times:
            raise ValueError(
                f"makes {self.call.at_once} calls at once, so it needs times to be as many or more"
            )
        if self.files and kind != "fission":
            raise ValueError("can give files only to the CLI")
        if self.save and kind != "call":
            raise ValueError("can save only from a call's reply")
        return self


class Scenario(ScenarioPart):
    version: Annotated[Literal[1], BeforeValidator(lambda value: 1 if value == "1" else value)]
    about: str = ""
    guards: tuple[str, ...] = ()
    ignores: tuple[str, ...] = ()
    alone: bool = False
    needs: tuple[str, ...] = ()
    values: Object = {}
    steps: tuple[Step, ...] = Field(min_length=1, max_length=200)

    @property
    def fingerprint(self) -> str:
        """All that it says, with its files of code. Saved searches are named after it."""
        files = (step.function.content.hex() for step in self.steps if step.function and step.function.file)
        return "".join([self.model_dump_json(exclude_defaults=True), *files])

    @property
    def chart_values(self) -> dict[str, Any]:
        """Its own, and those that make Fission serve the second namespace."""
        second = "${second-namespace}" in repr(self.steps)
        return {"additionalFissionNamespaces": [SECOND_NAMESPACE], **self.values} if second else self.values


def schema() -> str:
    return json.dumps(Scenario.model_json_schema(), indent=2) + "\n"


if __name__ == "__main__":
    resource(SCHEMA_FILE).write_text(schema(), encoding="utf-8")
