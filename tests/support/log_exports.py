"""Wraps a plain log as each tool exports it."""

import csv
import io
import json
import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import yaml

POD = "executor-7c9d5b6f4-x2k8q"
DUMPER = getattr(yaml, "CSafeDumper", yaml.SafeDumper)


@dataclass(frozen=True)
class Line:
    text: str
    time: datetime
    pod: str = POD

    @property
    def iso(self):
        return self.time.isoformat(timespec="microseconds").replace("+00:00", "000Z")

    @property
    def ms(self):
        return int(self.time.timestamp() * 1000)

    @property
    def ns(self):
        return f"{int(self.time.timestamp())}{self.time.microsecond:06}000"

    @property
    def parsed(self):
        """Exporters that parse a line also sort its keys."""
        return dict(sorted(json.loads(self.text).items())) if self.text.startswith("{") else self.text


def lines_of(text, pod=POD):
    """Each line gets the time at which a collector would have seen it."""
    lines, time = [], datetime(2026, 1, 1, tzinfo=UTC)
    for line in text.splitlines():
        own = re.search(r"\d{4}-\d\d-\d\dT[\d:.]+Z", line[:60])
        time = max(datetime.fromisoformat(own[0]) if own else time, time + timedelta(microseconds=7))
        lines.append(Line(line, time, pod))
    return lines


def each(form):
    return lambda lines: "".join(form(line) + "\n" for line in lines)


def compact(value):
    return json.dumps(value, separators=(",", ":"))


def pretty(value):
    return json.dumps(value, indent=2) + "\n"


def spread(line):
    return "\n" + json.dumps(json.loads(line.text), indent=4) if line.text.startswith("{") else line.text


def table(rows, **dialect):
    rows, out = list(rows), io.StringIO()
    writer = csv.DictWriter(out, list({key: 0 for row in rows for key in row}), **dialect)
    writer.writeheader()
    writer.writerows(rows)
    return out.getvalue()


def fluent_bit(line):
    return {"time": line.iso, "stream": "stderr", "log": line.text, "kubernetes": {"pod_name": line.pod}}


def google(line, rename=False):
    entry = {"insertId": "x1", "resource": {"labels": {"pod_name": line.pod}}, "timestamp": line.iso}
    if isinstance(payload := line.parsed, str):
        return {**entry, "textPayload": payload, "severity": "ERROR"}
    if rename:
        payload["message"] = payload.pop("msg")
    return {**entry, "severity": payload.pop("level").upper(), "jsonPayload": payload}


def google_row(line):
    entry = google(line)
    payload = {f"jsonPayload.{key}": value for key, value in entry.pop("jsonPayload", {}).items()}
    return {**payload, **entry, "resource": "", "resource.labels.pod_name": line.pod}


def elastic(line):
    about = {"log": {"offset": 7, "file": {"path": "/var/log/containers/executor.log"}}}
    source = {"@timestamp": line.iso, "message": line.text, "kubernetes": {"pod": {"name": line.pod}}}
    return {"_index": "logs-1", "_source": {**about, **source}}


def datadog(line):
    fields = line.parsed if isinstance(line.parsed, dict) else {"msg": line.text}
    entry = {"message": fields.pop("msg"), "timestamp": line.iso, "tags": [f"pod_name:{line.pod}"]}
    return {"type": "log", "attributes": {**entry, "attributes": fields}}


def loki(lines):
    """One stream for each set of labels, and here the labels differ by the kind of line."""
    streams = {}
    for line in lines:
        streams.setdefault((line.pod, line.text.startswith("{")), []).append([line.ns, line.text])
    result = [{"stream": {"pod": pod, "json": str(kind)}, "values": v} for (pod, kind), v in streams.items()]
    return compact({"status": "success", "data": {"resultType": "streams", "result": result}})


def insights(line):
    cells = {"@timestamp": f"{line.time:%Y-%m-%d %H:%M:%S.%f}"[:-3], "@message": line.text, "@ptr": "Cm0K"}
    return [{"field": field, "value": value} for field, value in cells.items()]


def grafana_text(lines):
    header = 'Common labels: {"app":"executor"}\nLine limit: 1000\nTotal bytes processed: "1 MB"\n\n\n'
    return header + each(lambda line: f"{line.ms}\t{line.iso}\t{line.text}")(lines)


def dumped(lines):
    return yaml.dump(each(lambda line: line.text)(lines), Dumper=DUMPER, default_style='"')


FORMS = {
    "plain": each(lambda line: line.text),
    "kubectl": each(lambda line: f"[pod/{line.pod}/executor] {line.iso} {line.text}"),
    "containerd": each(lambda line: f"{line.iso} stderr F {line.text}"),
    "syslog": each(lambda line: f"{line.time:%b %d %H:%M:%S} node-1 executor[7]: {line.text}"),
    "docker": each(lambda line: compact({"log": line.text + "\n", "stream": "stderr", "time": line.iso})),
    "stern": each(lambda line: f"fission \x1b[32m{line.pod}\x1b[0m executor {line.text}"),
    "stern json": each(
        lambda line: compact({"message": line.text, "namespace": "fission", "podName": line.pod})
    ),
    "stern extjson": each(lambda line: json.dumps({"pod": line.pod, "message": line.parsed})),
    "stern ppextjson": each(lambda line: pretty({"pod": line.pod, "message": line.parsed})),
    "logcli": each(lambda line: f'{line.time:%Y-%m-%dT%H:%M:%SZ} {{pod="{line.pod}"}}   {line.text}'),
    "logcli jsonl": each(
        lambda line: compact({"labels": {"pod": line.pod}, "line": line.text, "timestamp": line.iso})
    ),
    "labels as json": each(lambda line: f"{line.iso} {compact({'pod': line.pod})} {line.text}"),
    "loki api": loki,
    "grafana text": grafana_text,
    "grafana json": lambda lines: compact(
        [{"line": line.text, "timestamp": line.ns, "fields": {"pod": line.pod}} for line in lines]
    ),
    "grafana csv": lambda lines: (
        "sep=,\r\n"
        + table(
            (
                {"labels": compact({"pod": line.pod}), "Time": line.ms, "Line": line.text, "tsNs": line.ns}
                for line in lines
            ),
            quoting=csv.QUOTE_ALL,
        )
    ),
    "cloudwatch events": lambda lines: pretty(
        {
            "events": [{"timestamp": line.ms, "message": compact(fluent_bit(line))} for line in lines],
            "nextToken": "f/1",
        }
    ),
    "cloudwatch tail": each(
        lambda line: f"{line.iso} containers.{line.pod}_fission.log {compact(fluent_bit(line))}"
    ),
    "cloudwatch tail, json": each(
        lambda line: f"{line.iso} containers.{line.pod}_fission.log {spread(line)}"
    ),
    "cloudwatch text": each(lambda line: f"EVENTS\t{line.ms}\t{compact(fluent_bit(line))}\t{line.ms}"),
    "insights api": lambda lines: pretty({"results": list(map(insights, lines)), "status": "Complete"}),
    "insights json": lambda lines: pretty(
        [{"@timestamp": line.iso, "@message": line.parsed} for line in lines]
    ),
    "csv": lambda lines: table({"timestamp": line.ms, "message": line.text} for line in lines),
    "csv, semicolons": lambda lines: table(({"Message": line.text} for line in lines), delimiter=";"),
    "google json": lambda lines: pretty(list(map(google, lines))),
    "google sink": each(lambda line: compact(google(line, rename=True))),
    "google yaml": lambda lines: yaml.dump_all(map(google, lines), Dumper=DUMPER, explicit_start=True),
    "google csv": lambda lines: table(map(google_row, lines)),
    "elastic search": lambda lines: pretty({"took": 3, "hits": {"hits": list(map(elastic, lines))}}),
    "elastic, one a line": each(lambda line: compact(elastic(line))),
    "datadog": lambda lines: compact({"data": list(map(datadog, lines))}),
    "splunk": each(lambda line: compact({"result": {"_raw": line.text, "_time": line.iso, "host": "n1"}})),
    "unknown envelope, one a line": each(lambda line: compact({"entry": line.text, "host": "node-1"})),
    "grep -n": each(lambda line: f"saved.log:12:{line.text}"),
    "journal export": each(lambda line: f"PRIORITY=6\nMESSAGE={line.text}\n"),
    "envelope with ts": each(lambda line: compact({"ts": line.iso, "message": line.text})),
    "jq strings": each(lambda line: json.dumps(line.text)),
    "unknown envelope": lambda lines: pretty({"rows": [{"entry": line.text} for line in lines]}),
    "dump, quoted": dumped,
    "dump, block": lambda lines: "|\n" + each(lambda line: f"  {line.text}")(lines),
}
