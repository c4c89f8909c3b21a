"""The rows of events.csv: faults, their ends, deaths and epochs, in seconds after T₀."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from netemu.agent import Pacing
from netemu.driver.reports import EpochBegan
from netemu.plan.plan import Plan
from netemu.units import SECOND

EVENT_COLUMNS = ("time", "event", "agents", "detail")
ENDINGS = {
    "crash": "restart",
    "pause": "resume",
    "slow": "recover",
    "partition": "heal",
    "cut": "repair",
    "degrade": "restore",
}


def event(time: int, kind: str, agents: Iterable[str], detail: str = "") -> dict[str, Any]:
    return {"time": time / SECOND, "event": kind, "agents": ", ".join(agents), "detail": detail}


def fault_events(plan: Plan, length: float) -> Iterator[dict[str, Any]]:
    """Those within the first `length` seconds."""
    for fault in plan.scenario.faults:
        agents = fault.nodes or [f"{sender} → {receiver}" for sender, receiver in fault.links or ()]
        settings = fault.model_dump(
            exclude={"kind", "at", "until", "nodes", "links"}, exclude_none=True
        )
        detail = ", ".join(f"{key} {value}" for key, value in settings.items())
        if fault.at / SECOND <= length:
            yield event(fault.at, fault.kind, agents, detail)
        if fault.until and fault.until / SECOND <= length:
            yield event(fault.until, ENDINGS[fault.kind], agents)


def idle_faults(plan: Plan, length: float, gradients: int) -> Iterator[str]:
    """A note for each fault that did nothing to a run of `length` seconds."""
    for number, fault in enumerate(plan.scenario.faults, 1):
        if fault.at / SECOND > length:
            yield (
                f"faults[{number}] was due at {fault.at / SECOND:g} s, after the run's end at "
                f"{length:g} s; give more iterations, or a duration"
            )
        elif fault.kind == "slow" and not gradients * plan.timing.compute:
            yield f"faults[{number}] slows gradients, and this run spends no time on any"


def epoch_events(plan: Plan, reports: Iterable[EpochBegan]) -> Iterator[dict[str, Any]]:
    """One for each epoch, at the time that its first agent began it."""
    by_name = defaultdict(list)
    for report in sorted(reports):
        by_name[report.name].append(report)
    for name, began in sorted(by_name.items()):
        first = min(began, key=lambda report: report.time)
        time = first.time - plan.timing.start if plan.timing.pacing is Pacing.ASYNC else 0
        size = first.size or len(plan.bundles)
        everyone = len(began) == len(plan.bundles)
        step = "" if plan.method.protocol.averages else f", step {first.step:.3g}"
        agents = [] if everyone else [plan.graph.names[report.agent] for report in began]
        yield event(
            time, "epoch", agents, f"a map of {size}{step}" + (f", epoch {name}" if name else "")
        )
