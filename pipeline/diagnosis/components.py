"""Which of Fission's components wrote a line."""

import functools
import re
from typing import NamedTuple


class _Component(NamedTuple):
    title: str
    packages: str
    """The Go packages that only it runs. A client's package runs in its caller, and so is none of them."""
    loggers: str
    """The names at the root of its loggers."""
    aliases: str = ""
    """What else the bundle's main function calls it, without spaces."""


# By the first word of the name of its pod or container.
_COMPONENTS = {
    "executor": _Component(
        "executor",
        "executor poolmgr newdeploy container fscache reaper cms hpa",
        "executor generic_pool_manager generic_pool new_deploy CaaF pool_pod_controller",
    ),
    "router": _Component("router", "router", "triggerset http_trigger_set executor_client"),
    "buildermgr": _Component("builder manager", "buildermgr", "builder_manager", "buildermanager"),
    "storagesvc": _Component(
        "storage service", "storagesvc", "storage_service stow_client archive_pruner", "storageservice"
    ),
    "timer": _Component("timer", "timer", "timer timer_sync webhook_publisher"),
    "kubewatcher": _Component("kubewatcher", "kubewatcher", "kube_watcher watch_sync webhook_publisher"),
    "mqtrigger": _Component(
        "message queue trigger manager",
        "mqtrigger messageQueue kafka nats",
        "message_queue_trigger_manager kafka nats",
        "messagequeue mqt keda",
    ),
    "canaryconfig": _Component("canary manager", "canaryconfigmgr", "CanaryServer", "canary"),
    "webhook": _Component("webhook", "webhook", "webhook"),
    "logger": _Component("log collector", "logger", ""),
    "fetcher": _Component("fetcher", "fetcher", "fetcher"),
    "builder": _Component("builder", "builder", "builder"),
    "preupgradechecks": _Component("pre-upgrade check", "preupgradechecks", "pre_upgrade_task_client"),
    "controller": _Component("controller", "", "controller"),
    "tenant": _Component("tenant controller", "tenant", ""),
    "mcp": _Component("MCP server", "mcp", "mcp"),
    "cli": _Component("CLI", "", ""),
}
_BY_PACKAGE = {package: name for name, one in _COMPONENTS.items() for package in one.packages.split()}
# The webhook's library has a package `builder` too.
_IN_CODE = re.compile(
    rf"(?<![\w-])(?!builder/webhook)({'|'.join(_BY_PACKAGE)})(?:/\w+\.go:\d|\.\(\*|/app/\w+\.go:\d)"
)
# Lines with no caller: the router's calls to the executor, and its start.
_OF_THE_ROUTER = re.compile(r"\] POST \S+/v2/\w+Service|starting router")
_OF_THE_CLI = re.compile(r"fission(?:-cli|/fission/fission)/[\w/]+\.go:\d")
_ENDING = re.compile(r"([a-z ]+) exited\b|error starting ([a-z ]+)$")


def title(name: str) -> str:
    return _COMPONENTS[name].title


def marked_in(text: str) -> set[str]:
    """The components whose code `text` names, as a caller or in a stack."""
    found = {_BY_PACKAGE[package] for package in _IN_CODE.findall(text)}
    if _OF_THE_CLI.search(text):
        found.add("cli")
    return found | {"router"} if _OF_THE_ROUTER.search(text) else found


def has_ended(message: str) -> bool:
    """Whether this is how the bundle's main function says that its component is over."""
    return message.startswith("service exited") or bool(_ended(message))


def writers(pod: str, service: str, logger: str, code: str, message: str) -> frozenset[str]:
    """Those that may have written a line, by its surest sign. Shared code with no sign gives none."""
    return _writers(pod, service or _ended(message), logger.partition(".")[0], code) or frozenset(
        ["router"] if _OF_THE_ROUTER.search(message) else ()
    )


@functools.lru_cache(maxsize=1000)
def _writers(pod: str, service: str, logger: str, code: str) -> frozenset[str]:
    first_word = re.split("[^a-z]", pod)[0]
    if name := first_word if first_word in _COMPONENTS else _called(service):
        return frozenset([name])
    by_logger = (name for name, one in _COMPONENTS.items() if logger in one.loggers.split())
    return frozenset(marked_in(code) or by_logger)


def _ended(message: str) -> str:
    found = _ENDING.match(message) if "exited" in message or "starting" in message else None
    return _called(found[1] or found[2]) if found else ""


def _called(words: str) -> str:
    plain = re.sub("[^a-z]", "", words.lower()).removeprefix("fission")
    names = (name for name, one in _COMPONENTS.items() if plain.startswith((name, *one.aliases.split())))
    return next(names, "")
