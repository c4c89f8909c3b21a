"""The rows of events.csv: faults, their ends, deaths and epochs, in seconds after T₀."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from netemu.agent import Pacing
from netemu.driver.network_sample import EVERY_AGENT
from netemu.driver.reports import EpochBegan
from netemu.faults.kinds import Cut
from netemu.plan.plan import Plan
from netemu.recording.maps import map_changes
from netemu.runfolder.tables import TableRow
from netemu.units import SECOND


def event(
    time: int, name: str, agents: Iterable[str], detail: str = "", *, fault: int | None = None
) -> TableRow:
    """The row of something that happened `time` nanoseconds after T₀.

    A fault's start and its end both carry its number, by which they are paired.
    """
    return {
        "time": time / SECOND,
        "event": name,
        "agents": ", ".join(agents),
        "detail": detail,
        "fault": fault,
    }


def fault_events(plan: Plan, length: float) -> Iterator[TableRow]:
    """The starts and ends of faults within the first `length` seconds."""
    for number, fault in plan.network.faults.numbered():
        if fault.at / SECOND <= length:
            yield event(fault.at, fault.kind, fault.named, fault.detail, fault=number)
        if fault.until / SECOND <= length:
            yield event(fault.until, fault.ending, fault.named, fault=number)


def unplayed_trace(plan: Plan, length: float) -> Iterator[str]:
    """A note if a run of `length` seconds ended before its trace had joined all the agents."""
    traces = plan.network.traces
    end = length * SECOND
    unseen = [edge for edge, one in traces.items() if one.times[one.up.index(True)] > end]
    if unseen and len(plan.network.parts([Cut(edges=frozenset(unseen))])) > 1:
        yield (
            f"the run ended {end / plan.graph.period:.2%} of the way through its trace, before "
            "that had joined all the agents; raise topology.time_scale, or run for longer"
        )


def epoch_events(plan: Plan, reports: Sequence[EpochBegan]) -> Iterator[TableRow]:
    """One for each epoch, at the time that its first agent began it."""
    by_name = defaultdict(list)
    for report in sorted(reports):
        by_name[report.name].append(report)
    changes = map_changes((report for report in reports if report.members), plan.graph.names)
    for name in sorted(by_name):
        yield _epoch_event(plan, by_name[name], changes.get(name, []))


def _epoch_event(plan: Plan, began: list[EpochBegan], changes: list[str]) -> TableRow:
    first = min(began, key=lambda report: report.time)
    time = 0  # sync pacing has one epoch, which begins with the run
    if plan.timing.pacing is Pacing.ASYNC:
        time = first.time - plan.timing.start
    agents = []  # which stands for all
    if len(began) != plan.size and first.agent != EVERY_AGENT:
        agents = [plan.graph.names[report.agent] for report in began]
    details = [f"a map of {first.size or plan.size}", *changes]
    if not plan.method.protocol.averages:
        details.append(f"step {first.step:.3g}")
    if first.name:
        details.append(f"epoch {first.name}")
    return event(time, "epoch", agents, ", ".join(details))
