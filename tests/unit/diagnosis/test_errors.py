import pytest

from pipeline.diagnosis.offline import errors_in, explain_log
from pipeline.diagnosis.reader import Reader
from tests.support.executor_log import ExecutorLog, forbidden

TIMEOUT = "error posting to getting service for function: context deadline exceeded"
ROUTER = "router/router.go:1"


def diagnosed(*logs):
    reader = Reader()
    for log in logs:
        reader.read("saved.log", [log.text])
    return explain_log(reader.log)[0], reader.log.errors.described()


def counts(*logs):
    return [(error.kind, error.count) for error in diagnosed(*logs)[1]]


@pytest.mark.parametrize(
    "reason",
    ["panic: index out of range", "fatal error: concurrent map writes", "panic: x [recovered]\n\tpanic: x"],
)
def test_each_crash_of_the_executor_is_counted_with_the_pod_that_it_cost(reason):
    log = ExecutorLog().boot().miss().start()
    for instance in ("bbbbbbbb", "cccccccc"):
        log.crash(reason).wait(9).boot(instance).miss().start()
    cause, [error] = diagnosed(log)
    assert cause.id == "undetermined"
    assert cause.summary.startswith("The executor crashed twice, and each crash cost a pod")
    stack = ("example/pkg/executor.(*Executor).serve", "example/pkg/executor/executor.go:99")
    assert (error.kind, error.count, error.lines) == ("crash", 2, (reason.split("\n")[0], *stack))


def test_a_crash_of_the_router_is_said_beside_none():
    router = ExecutorLog().say("starting router", ROUTER).crash(component="router")
    cause, _ = diagnosed(ExecutorLog().boot().miss().start(), router)
    assert (cause.id, cause.summary) == (
        "none",
        "No repeated specialization was seen. The router crashed once.",
    )


def test_a_start_without_a_crash_before_it_is_a_restart():
    assert counts(ExecutorLog().boot().miss().start()) == []
    assert counts(ExecutorLog().boot().miss().start().wait(9).boot("bbbbbbbb")) == [("restart", 1)]


def test_failed_specializations_are_counted_once_each_and_the_log_is_not_called_filtered():
    log = ExecutorLog().boot()
    for _ in range(3):
        log.fail('error loading function: no module named "hello"')
    cause, [error] = diagnosed(log)
    assert cause.summary.endswith("could not be found. The executor logged this 3 times for hello.")
    assert 'no module named "hello"' in error.lines[0]
    assert "filtered" not in str(cause)


def test_refusals_at_the_concurrency_limit_are_no_cold_starts():
    cause, [error] = diagnosed(ExecutorLog().boot().miss().start().wait(9).refuse().refuse().refuse())
    assert "1 cold start, 1 after `Not found in Cache`, and 3 refusals" in cause.evidence[0].text
    assert error.text.endswith("at the concurrency limit of 1. The executor logged this 3 times for hello.")
    assert not any("cold starts" in other.by for other in cause.ruled_out if other.id == "none")


@pytest.mark.parametrize("where", ["default", None])
def test_pods_that_are_refused_for_want_of_rights_get_a_rule_and_no_patch(where):
    cause, [error] = diagnosed(
        ExecutorLog().boot().denied(where=where).denied(where=where).leak("validity-rejects")
    )
    assert (cause.id, error.kind, error.count) == ("validity-rejects", "forbidden", 2)
    assert "may not list pods" in cause.summary
    assert cause.next_step.startswith(
        f"Grant list and watch on pods {'in the namespace default' if where else 'across'}"
    )
    scope = "--namespace=default" if where else "--all-namespaces"
    assert (
        cause.command
        == f"kubectl auth can-i list pods {scope} --as=system:serviceaccount:fission:fission-executor"
    )


def test_a_live_read_that_is_forbidden_asks_for_get():
    log = (
        ExecutorLog().leak("validity-rejects").complain("live read of a cached pod failed", forbidden("get"))
    )
    cause, _ = diagnosed(log)
    assert cause.next_step.startswith("Grant get on pods in the namespace default")
    assert "live-read" not in cause.command


@pytest.mark.parametrize(
    "denial", [{"where": "elsewhere"}, {"account": "fission-router"}, {"verb": "delete"}]
)
def test_a_refusal_of_something_else_is_not_blamed(denial):
    cause, [error] = diagnosed(ExecutorLog().denied(**denial).leak("validity-rejects"))
    assert error.kind == "forbidden"
    assert "live-read.patch" in cause.command


def test_a_routers_log_is_called_that_and_its_timeouts_are_quoted():
    log = ExecutorLog()
    for _ in range(3):
        log.complain(
            "error from GetServiceForFunction", TIMEOUT, ROUTER, function={"metadata": {"name": "hello"}}
        )
        log.complain(
            "error sending request to function", TIMEOUT, ROUTER, function={"metadata": {"name": "hello"}}
        )
    cause, [error] = diagnosed(log)
    assert (cause.summary, cause.candidates) == (f"This is the log of the router. {error.text}", ())
    assert (
        error.text == "The executor did not provide a pod in time. The router logged this 3 times for hello."
    )
    assert TIMEOUT in error.lines[0]


def test_cold_starts_that_overlap_are_counted():
    log = ExecutorLog().boot()
    for _ in range(8):
        log.miss().choose()
    for _ in range(8):
        log.finish()
    cause, _ = diagnosed(log)
    assert cause.id == "none"
    assert "8 cold starts overlapped" in cause.summary


@pytest.mark.parametrize("console", [False, True])
@pytest.mark.parametrize(
    ("kind", "level", "message", "fields"),
    [
        ("quota", "error", "error creating deployment", {"error": "is forbidden: exceeded quota: tight"}),
        (
            "no-ready-pod",
            "error",
            "error creating service for function",
            {"error": "timeout: waited too long to get a ready pod"},
        ),
        ("environment-missing", "warn", "function environment no longer exists", {"environment": "web"}),
        ("environment-missing", "error", "function environment no longer exists", {"environment": "web"}),
        ("router-timeout", "error", "no response from function before timeout", {}),
        ("router-timeout", "info", "no response from function before timeout", {}),
        ("network", "info", "error sending request to function", {"code": 500}),
        ("crash", "fatal", "failed to wait for caches to sync", {}),
        ("crash", "error", "executor exited", {"error": "no CRDs"}),
        ("other", "error", "a message of some fork", {}),
        ("minor", "warn", "failed to adopt pod for function", {"error": "not found"}),
    ],
)
def test_errors_are_known_as_each_version_logs_them(kind, level, message, fields, console):
    _, [error] = diagnosed(ExecutorLog(console=console).say(message, level=level, **fields))
    assert (error.kind, error.count) == (kind, 1)
    assert error.lines[0].startswith(message)
    assert error.next_step


def test_an_excerpt_of_both_logs_is_not_called_a_routers_and_keeps_errors_without_a_level():
    log = ExecutorLog().complain("error creating service for function", "no such module")
    log.raw(
        "2026/01/05 12:00:01 [DEBUG] POST http://executor/v2/getServiceForFunction: error, retrying in 1s"
    )
    cause, errors = diagnosed(log.raw("2026/01/05 12:00:01 http: proxy error: EOF"))
    assert cause.summary.startswith("This is the log of the executor and the router.")
    assert [error.lines[0] for error in errors[1:]] == ["http: proxy error: EOF"]


def test_routine_lines_are_no_errors():
    log = ExecutorLog().say("pod not ready, pod will be checked again", level="error")
    log.say("Metrics API not available", level="warn").say("error in pod - scheduling cleanup")
    assert counts(log.raw("I0105 12:00:00.000000       1 request.go:7] Waited for 1s")) == []


def test_the_most_telling_kind_comes_first_and_addresses_do_not_split_a_group():
    log = ExecutorLog()
    for number in range(30):
        log.complain("failed to relabel pod", f"dial tcp 10.0.0.{number}:443: pod web-{number} is gone")
    assert counts(log.denied().crash()) == [("crash", 1), ("forbidden", 1), ("other", 30)]


def test_many_different_errors_are_all_counted_and_hide_no_kind():
    log = ExecutorLog()
    for number in range(1, 300):
        log.complain("e" * number, "x")
    errors = diagnosed(log.denied())[1]
    assert (errors[0].kind, len(errors), sum(error.count for error in errors)) == ("forbidden", 11, 300)


def test_files_that_overlap_count_an_error_once():
    log = ExecutorLog().boot().fail("broken").fail("broken").crash()
    assert counts(log, log) == counts(log) == [("crash", 1), ("specialization", 2)]


def test_logs_from_a_cluster_are_credited_to_their_component():
    errors = errors_in(
        {
            "go-test": "panic: in a test",
            "executor.log": ExecutorLog().crash().text,
            "router-2.log": ExecutorLog().crash().text,
        }
    )
    assert [error.text for error in errors] == ["The executor crashed once.", "The router crashed once."]
