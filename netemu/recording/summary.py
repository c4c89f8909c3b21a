"""The content of summary.json."""

import math
import time
from typing import Any

from netemu.agent import Pacing
from netemu.metrics.measures import NAMES, optimum_objective
from netemu.metrics.verdict import blew_up, verdict
from netemu.recording.events import fault_events, idle_faults
from netemu.recording.observer import Observer
from netemu.recording.target import target_summary
from netemu.result import FORMAT
from netemu.units import SECOND

UNFINISHED = "the run has reported no end: its launcher is still running, or was killed"


def summarise(seen: Observer, links: list[dict[str, Any]], *, over: bool) -> dict[str, Any]:
    """Until the run is `over`, this is what would be true if the launcher were killed now."""
    plan, curve = seen.plan, seen.curve
    last = curve.rows[-1] if curve.rows else {}
    status, reason = _status(seen) if over else ("interrupted", UNFINISHED)
    judged = verdict(curve.rows, plan.scenario.target, _last_change(seen))
    judged = judged if plan.problem.known else "unknown"
    _, discovery_messages, _ = curve.discovery
    summary = {
        "format": FORMAT,
        "status": status,
        "verdict": "stalled" if status == "diverged" else judged,
        "reason": reason,
        **_setting(seen),
        "iterations": last.get("iteration", 0),
        **{name: last.get(name) for name in NAMES},
        **_parts(seen),
        "target": target_summary(seen),
        "messages_sent": sum(link["sent"] for link in links),
        "messages_lost": sum(link["lost"] for link in links),
        "messages_late": sum(link["late"] for link in links),
        "bad_frames": sum(traffic.bad_frames for traffic in seen.traffic.values()),
        "bytes": last.get("bytes", 0),
        "epochs": len({epoch.name for epoch in seen.epochs}),
        "discovery": {
            "seconds": curve.discovery[0] / SECOND,
            "messages": discovery_messages,
            "bytes": curve.discovery[2],
        },
        "emulated_seconds": last.get("time", 0.0),
        **_speed(seen, last.get("iteration", 0)),
        "failure": _failure(seen),
    }
    if status == "finished":
        summary["notes"] += idle_faults(plan, last["time"], last["gradients"])
    finite: dict[str, Any] = _finite(summary)
    return finite


def _status(seen: Observer) -> tuple[str, str | None]:
    plan, names = seen.plan, seen.plan.graph.names
    if failure := seen.failure:
        who = f"agent {names[failure.agent]}" if failure.agent >= 0 else "the engine"
        return "failed", f"{who} failed: {failure.cause}"
    advice = f"try a --step well below {plan.steps.base:g}"
    advice += "" if plan.scenario.protocol.step == "auto" else ", or --step auto"
    if plan.scenario.links.recovery == "none":
        advice += '; with recovery "none", loss alone can make a tracker grow at any step'
    if ended := seen.divergence:
        where = f"agent {names[ended.agent]}'s numbers blew up in iteration {ended.iterations + 1}"
        return "diverged", where if plan.method.protocol.averages else f"{where}; {advice}"
    if seen.cut_short or not seen.curve.complete:
        if seen.interrupted:
            return "interrupted", "it was stopped before its end"
        return "failed", "the agents ended before the run did"
    parts = seen.curve.last.parts if seen.curve.last else []
    if parts and not plan.method.protocol.averages:
        x0 = plan.problem.objectives[0].x0[None]
        cold = max(float(plan.problem.evaluate(x0, part)[0][0]) for part in parts)
        rows, since = seen.curve.rows, _last_change(seen)
        # The problem's own scale costs more to find, and is seldom needed.
        if blew_up(rows, cold, since) and blew_up(rows, cold, since, plan.problem.scale()):
            return "diverged", f"the objective ended far above where it began; {advice}"
    return "finished", None


def _last_change(seen: Observer) -> float:
    """When a fault last began or ended, or an agent died, among the times measured."""
    end = seen.curve.rows[-1]["time"] if seen.curve.rows else 0
    times = [event["time"] for event in (*fault_events(seen.plan, end), *seen.deaths)]
    return float(max((time for time in times if time <= end), default=0))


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
        "recovery": scenario.links.recovery,
        "seed": scenario.seed,
        "agents": len(plan.bundles),
        "step": None if plan.method.protocol.averages else plan.steps.base,
    }


def _parts(seen: Observer) -> dict[str, Any]:
    """Each part has an optimum of its own. The run's is their mean over the agents."""
    plan, names = seen.plan, seen.plan.graph.names
    parts = seen.curve.last.parts if seen.curve.last else []
    described: list[dict[str, Any]] = [
        {
            "agents": [names[agent] for agent in part],
            "optimum_objective": optimum_objective(plan.problem, part),
            **measures,
        }
        for part, measures in zip(parts, seen.curve.last_parts, strict=True)
    ]
    present = {agent for part in parts for agent in part}
    optima = [(part["optimum_objective"], len(part["agents"])) for part in described]
    known = optima and all(value is not None for value, _ in optima)
    return {
        "optimum_objective": sum(v * (n / len(present)) for v, n in optima) if known else None,
        "missing": [name for i, name in enumerate(names) if seen.curve.last and i not in present],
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
    if not (failure := seen.failure):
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
