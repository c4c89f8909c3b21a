"""The rows of links.csv and trace.csv."""

from collections.abc import Iterable, Iterator
from typing import Any

from netemu.driver.reports import COUNTS, Trace, Traffic
from netemu.plan.plan import Plan
from netemu.units import SECOND

_COUNTS = (*COUNTS, "bytes")
_DELAYS = ("delay_mean", "delay_p05", "delay_median", "delay_p95")
LINK_COLUMNS = ("sender", "receiver", *_COUNTS, *_DELAYS)
TRACE_COLUMNS = ("sender", "receiver", "sent", "arrived", "bytes", "fate")
_FATES = ("lost", "delivered", "duplicated")


def link_rows(plan: Plan, reports: Iterable[Traffic]) -> list[dict[str, Any]]:
    """Counts are summed over an agent's lives, and delays, in seconds, are those of its last."""
    names = plan.graph.names
    rows: dict[tuple[int, int], dict[str, Any]] = {}
    for report in sorted(reports, key=lambda report: report.born):
        for link in report.links:
            blank = {"sender": names[link.sender], "receiver": names[report.agent]}
            row = rows.setdefault((link.sender, report.agent), blank | dict.fromkeys(_COUNTS, 0))
            for name in _COUNTS:
                row[name] += getattr(link, name)
            for name in _DELAYS:
                delay = getattr(link, name)
                row[name] = row.get(name) if delay is None else delay / SECOND
    return [rows[edge] for edge in sorted(rows)]


def trace_rows(plan: Plan, trace: Trace) -> Iterator[dict[str, Any]]:
    """Times are in seconds since the agents started, discovery included."""
    names = plan.graph.names
    for sender, sent, size, arrivals in trace.messages:
        arrived = min(arrivals) / SECOND if arrivals else None
        values = names[sender], names[trace.agent], sent / SECOND, arrived, size
        yield dict(zip(TRACE_COLUMNS, (*values, _FATES[len(arrivals)]), strict=True))
