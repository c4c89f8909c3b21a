"""The content of summary.json."""

import math
import time
from collections.abc import Sequence
from typing import Any

from netemu.agent import Pacing
from netemu.metrics.measures import NAMES
from netemu.recording.ending import RUNNING, judge_ending
from netemu.recording.events import unplayed_trace
from netemu.recording.fault_notes import fault_notes
from netemu.recording.observer import Observer
from netemu.recording.target import target_summary
from netemu.runfolder.columns import TableRow, counts_in
from netemu.runfolder.layout import FORMAT, logged_names
from netemu.units import SECOND


def summarise(seen: Observer, links: Sequence[TableRow], *, over: bool) -> dict[str, Any]:
    """The run so far, as plain values. Until it is `over` it is running, and is not judged."""
    last = seen.curve.rows[-1] if seen.curve.rows else {}
    parts, target = _parts(seen), target_summary(seen)
    lost = int(counts_in(links, "lost").sum())
    ending = RUNNING
    if over:
        ending = judge_ending(
            seen,
            optimum_objective=parts["optimum_objective"],
            target_held=target["held"] if target else None,
            links=links,
        )
    discovery_time, discovery_messages, discovery_bytes = seen.curve.discovery
    summary = {
        "format": FORMAT,
        "status": ending.status,
        "verdict": ending.verdict.value,
        "reason": ending.reason,
        "advice": ending.advice,
        **_setting(seen),
        "iterations": last.get("iteration", 0),
        **{name: last.get(name) for name in NAMES},
        "logged": {name: last[name] for name in logged_names(seen.curve.rows)},
        **parts,
        "target": target,
        "messages_sent": int(counts_in(links, "sent").sum()),
        "messages_lost": lost,
        "messages_late": int(counts_in(links, "late").sum()),
        "bad_frames": sum(traffic.bad_frames for traffic in seen.traffic.values()),
        "bytes": last.get("bytes", 0),
        "epochs": len({epoch.name for epoch in seen.epochs}),
        "discovery": {
            "seconds": discovery_time / SECOND,
            "messages": discovery_messages,
            "bytes": discovery_bytes,
        },
        "emulated_seconds": last.get("time", 0.0),
        **_speed(seen, last.get("iteration", 0)),
        "failure": _failure(seen),
    }
    if ending.status == "finished":
        summary["notes"] += fault_notes(seen, last["time"], last["gradients"])
        summary["notes"] += unplayed_trace(seen.plan, last["time"])
    finite: dict[str, Any] = _finite(summary)
    return finite


def _setting(seen: Observer) -> dict[str, Any]:
    plan, scenario = seen.plan, seen.plan.scenario
    window = plan.timing.window if plan.timing.pacing is Pacing.ASYNC else None
    return {
        "protocol": plan.method.protocol.name,
        "topology": plan.graph.name,
        "problem": plan.problem.description,
        "stochastic": plan.problem.stochastic,
        "notes": [*plan.graph.notes, *getattr(plan.problem, "notes", ())],
        "engine": scenario.engine,
        "clock": scenario.clock,
        "pacing": plan.timing.pacing.value,
        "window_seconds": window / SECOND if window else None,
        "transport": scenario.links.transport,
        "recovery": scenario.links.recovery,
        "seed": scenario.seed,
        "agents": plan.size,
        "step": None if plan.method.protocol.averages else plan.steps.base,
        "step_tried_on": plan.steps.tried_on,
    }


def _parts(seen: Observer) -> dict[str, Any]:
    """Each part has an optimum of its own. The run's is their mean over the agents."""
    plan, names = seen.plan, seen.plan.graph.names
    parts = seen.curve.last.parts if seen.curve.last else []
    described: list[dict[str, Any]] = [
        {
            "agents": [names[agent] for agent in part],
            "optimum_objective": plan.problem.least_value(part),
            **measures,
        }
        for part, measures in zip(parts, seen.curve.last_parts, strict=True)
    ]
    present = {agent for part in parts for agent in part}
    mean = None
    if described and all(part["optimum_objective"] is not None for part in described):
        mean = sum(p["optimum_objective"] * (len(p["agents"]) / len(present)) for p in described)
    return {
        "optimum_objective": mean,
        "missing": [name for i, name in enumerate(names) if seen.curve.last and i not in present],
        "unknown": [names[agent] for agent in sorted(seen.curve.joiner.unheard)],
        "parts": described if len(parts) > 1 else [],
    }


def _speed(seen: Observer, iterations: int) -> dict[str, float | None]:
    now = time.perf_counter()
    running = (seen.ended or now) - (seen.started or now)
    return {
        "startup_seconds": (seen.started or now) - seen.launched,
        "wall_seconds": now - seen.launched,
        "iterations_per_second": iterations / running if running > 0 else None,
    }


def _failure(seen: Observer) -> dict[str, Any] | None:
    failure = seen.failure
    if failure is None:
        return None
    agent = seen.plan.graph.names[failure.agent] if failure.agent >= 0 else None
    return {"agent": agent, "cause": failure.cause, "traceback": failure.traceback or None}


def _finite(value: Any) -> Any:
    """JSON has no infinity and no NaN."""
    if isinstance(value, dict):
        return {key: _finite(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_finite, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value
