"""A result as JUnit XML. What fails here is what the run found wrong, not each step on its way."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from xml.etree import ElementTree

from pipeline.model import Result, Trial, Verdict
from pipeline.report import behaviour, extent, wording
from pipeline.report.blocks import lines_of, one_line
from pipeline.report.console import to_console
from pipeline.report.outline import outline

_WIDTH = 100
_ELEMENTS = {"fail": "failure", "error": "error", "untestable": "skipped"}
# The only characters that XML forbids and that are not control characters.
_NOT_XML = re.compile("[\ufffe\uffff]")


@dataclass(frozen=True)
class _Case:
    name: str
    verdict: Verdict
    message: str
    seconds: float = 0.0
    output: str = ""
    properties: tuple[tuple[str, str], ...] = ()


def to_junit(result: Result) -> str:
    cases = list(_cases(result))
    if trouble := wording.trouble(result):
        cases.append(_Case("the run", "error", trouble))
    verdicts = [case.verdict for case in cases]
    totals = {
        "tests": str(len(cases)),
        "failures": str(verdicts.count("fail")),
        "errors": str(verdicts.count("error")),
        "time": f"{result.seconds:.3f}",
    }
    root = ElementTree.Element("testsuites", totals, name="fission-pipeline")
    name = one_line(wording.title(result))
    suite = ElementTree.SubElement(
        root, "testsuite", totals, name=name, skipped=str(verdicts.count("untestable"))
    )
    if result.started:
        suite.set("timestamp", one_line(result.started[:19]))
    for case in cases:
        names = {"name": one_line(case.name), "classname": f"fission-pipeline.{result.kind}"}
        element = ElementTree.SubElement(suite, "testcase", names, time=f"{case.seconds:.3f}")
        if case.properties:
            properties = ElementTree.SubElement(element, "properties")
            for key, value in case.properties:
                ElementTree.SubElement(properties, "property", name=key, value=one_line(value))
        if case.verdict != "pass":
            ElementTree.SubElement(element, _ELEMENTS[case.verdict], message=one_line(case.message))
        ElementTree.SubElement(element, "system-out").text = "\n".join(lines_of(case.output or case.message))
    ElementTree.SubElement(suite, "system-out").text = to_console(outline(result), _WIDTH, colour=False)
    ElementTree.indent(root)
    document = _NOT_XML.sub("\ufffd", ElementTree.tostring(root, encoding="unicode"))
    # As ASCII it is right whatever the terminal's encoding.
    return (
        f'<?xml version="1.0" encoding="UTF-8"?>\n{document.encode("ascii", "xmlcharrefreplace").decode()}\n'
    )


def _cases(result: Result) -> Iterator[_Case]:
    if result.kind in ("bisect", "nightly", "diagnose"):
        yield _Case(result.kind, _answer(result), wording.headline(result), result.seconds)
        return
    if control := result.control:
        if control.verdict == "fail":
            yield _case(control, "untestable", f"The control fails, which does not count: {control.reason}")
        else:
            yield _case(control, "pass" if control.verdict == "pass" else "error", control.reason)
    for trial in result.trials:
        yield _case(trial, trial.verdict, f"{wording.verdict(trial)}: {trial.reason}")


def _answer(result: Result) -> Verdict:
    if result.kind == "nightly":
        return tip.verdict if (tip := wording.tip(result)) else "error"
    if result.kind == "bisect":
        return "pass" if result.culprit else "untestable"
    if result.cause is None or result.cause.id == "undetermined":
        return "untestable"
    return "pass" if result.cause.id == "none" else "fail"


def _case(trial: Trial, verdict: Verdict, message: str) -> _Case:
    if trial.changes is not None:
        message = f"{message} {behaviour.summary(trial)}"
    lines = (
        message,
        *to_console(behaviour.told([trial]), _WIDTH, colour=False).splitlines(),
        *extent.remarks(trial),
        *([f"effect: {trial.effect}"] if trial.effect else []),
        *([f"image: {trial.image}"] if trial.image else []),
        *(f"{check.name}: {wording.answer(check)}: {check.reason}" for check in trial.checks),
        *(f"warning: {warning}" for warning in trial.warnings),
    )
    # Most readers show no more of a passed case than its name.
    name = f"{trial.name} (partial)" if wording.verdict(trial) == wording.PARTIAL else trial.name
    fields = (extent.fields(trial) if extent.is_known(trial) else {}) | behaviour.fields(trial)
    properties = tuple((key, str(value)) for key, value in fields.items() if value not in (None, ""))
    return _Case(name, verdict, message, sum(trial.seconds.values()), "\n".join(lines), properties)
