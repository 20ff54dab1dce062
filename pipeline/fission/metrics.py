"""The counters of router and executor."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from prometheus_client.parser import text_string_to_metric_families

USUAL = (
    "fission_function_cold_starts_total",
    "fission_function_calls_total",
    "http_requests_total",
    "http_requests_in_flight",
)


@dataclass(frozen=True)
class Metrics:
    """Summed over a workload's pods. A series is absent until its first use, which counts as zero."""

    samples: tuple[tuple[str, dict[str, str], float], ...]

    def total(self, name: str, **labels: str) -> int:
        return round(self.sum(name, labels))

    def sum(self, name: str, labels: Mapping[str, str]) -> float:
        return sum(v for n, have, v in self.samples if n == name and labels.items() <= have.items())


def parse(pages: Iterable[str], names: tuple[str, ...] = USUAL) -> Metrics:
    lines = (line for page in pages for line in page.splitlines() if line.startswith(names))
    families = text_string_to_metric_families("\n".join(lines))
    return Metrics(tuple((s.name, s.labels, s.value) for family in families for s in family.samples))
