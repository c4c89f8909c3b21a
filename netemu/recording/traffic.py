"""The rows of links.csv and trace.csv."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from netemu.driver.network_sample import LinkColumns
from netemu.driver.reports import Trace, Traffic
from netemu.network.stamp import read_stamp
from netemu.plan.plan import Plan
from netemu.runfolder.columns import Columns
from netemu.runfolder.layout import LINK_COUNTS, LINK_DELAYS
from netemu.runfolder.tables import TableRow
from netemu.units import SECOND

_FATES = ("lost", "delivered", "duplicated")  # by the number of arrivals


def link_rows(plan: Plan, reports: Iterable[Traffic]) -> list[TableRow]:
    """Counts are summed over an agent's lives, and delays, in seconds, are those of its last."""
    names = plan.graph.names
    rows: dict[tuple[int, int], TableRow] = {}
    lives = sorted(reports, key=lambda report: report.born)
    for report in lives:
        for link in report.links:
            edge = link.sender, report.agent
            if edge not in rows:
                rows[edge] = _idle_link(names[link.sender], names[report.agent])
            for name in LINK_COUNTS:
                rows[edge][name] += getattr(link, name)
            if link.delay_mean is not None:
                rows[edge] |= {name: getattr(link, name) / SECOND for name in LINK_DELAYS}
    _count_dead_links(rows, lives)
    return [rows[edge] for edge in sorted(rows)]


def _count_dead_links(rows: dict[tuple[int, int], TableRow], lives: list[Traffic]) -> None:
    """No later message shows what a silent link has lost, but its sender knows what it sent."""
    latest = {report.agent: report for report in lives}
    sent = Counter[int]()
    for report in lives:
        sent[report.agent] += report.messages
    for receiver, report in latest.items():
        for sender in report.silent:
            if sender in latest and latest[sender].mark <= report.mark:
                row = rows[sender, receiver]
                unseen = max(sent[sender] - row["sent"], 0)
                row["sent"] += unseen
                row["lost"] += unseen


def link_columns(plan: Plan, links: LinkColumns) -> Columns:
    """The same table, from arrays."""
    names = np.array(plan.graph.names, object)
    order = np.argsort(links["sender"] * plan.size + links["receiver"])
    return Columns(
        {end: names[links[end][order]] for end in ("sender", "receiver")}
        | {name: links[name][order] for name in LINK_COUNTS}
        | {name: links[name][order] / SECOND for name in LINK_DELAYS}
    )


def trace_rows(plan: Plan, trace: Trace) -> Iterator[TableRow]:
    """Times are in seconds after T₀, as a fault's are, so those of discovery are negative."""
    names = plan.graph.names
    for message in trace.messages:
        arrivals = [(time - trace.origin) / SECOND for time in message.arrivals]
        stamp = read_stamp(message.stamp)
        yield {
            "sender": names[message.sender],
            "receiver": names[trace.agent],
            "sent": (message.sent - trace.origin) / SECOND,
            "arrived": min(arrivals, default=None),
            "bytes": message.size,
            "fate": _FATES[len(arrivals)],
            "iteration": stamp.iteration,
            "channel": stamp.channel,
            "last_arrived": max(arrivals, default=None),
            "struck_by": message.struck_by,
        }


def _idle_link(sender: str, receiver: str) -> TableRow:
    ends: TableRow = {"sender": sender, "receiver": receiver}
    return ends | dict.fromkeys(LINK_COUNTS, 0) | dict.fromkeys(LINK_DELAYS)
