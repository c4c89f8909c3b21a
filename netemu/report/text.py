"""A summary in plain words."""

import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

from netemu.topology.graph import some

Summary = Mapping[str, Any]
_WIDTH = 80
_LABEL = 12
_PARTS_SHOWN = 6


def describe(summary: Summary) -> str:
    """The verdict, and then the facts, within 80 columns."""
    lines = [textwrap.fill(headline(summary), _WIDTH), ""]
    for label, text in facts(summary):
        first, rest = f"  {label:<{_LABEL}}", " " * (_LABEL + 2)
        lines.append(textwrap.fill(text, _WIDTH, initial_indent=first, subsequent_indent=rest))
    return "\n".join(lines)


def headline(summary: Summary) -> str:
    status, after = summary["status"], f"after {_count(summary['iterations'], 'iteration')}"
    if status == "failed":
        return f"The run ended early: {summary['reason'].rstrip('.')}."
    if status == "diverged":
        return f"Diverged: {summary['reason']}."
    if summary["distance"] is not None:
        goal = (
            "its part's" if summary["parts"] else "the survivors'" if summary["missing"] else "the"
        )
        where = f"every agent is within {summary['distance']:.2g} of {goal} optimum"
        if summary["verdict"] == "stalled":
            where = f"the furthest agent stays {summary['distance']:.2g} from {goal} optimum"
    elif summary["grad_norm"] is not None:
        where = f"the gradient's norm is {summary['grad_norm']:.2g}"
    elif summary["consensus_error"] is not None:
        where = f"the agents agree to within {summary['consensus_error']:.2g}"
    else:
        where = "nothing was measured"
    if status == "interrupted":
        return f"Interrupted {after}: {where}."
    if summary["verdict"] == "unknown":
        return f"Finished: {after}, {where}. Their rows are on their hosts, so f was not measured."
    if summary["verdict"] == "converged":
        return f"Converged: {after}, {where}."
    if summary["verdict"] == "improving":
        return f"Not converged yet, but still improving: {after}, {where}."
    return f"Not converged; the run stalled: {after}, {where}. {_why_stalled(summary)}".strip()


def caption(summary: Summary) -> str:
    """What ran, in a few words. Where messages were lost, it names the recovery."""
    recovery = f", recovery {summary['recovery']}" if summary["messages_lost"] else ""
    return f"{summary['protocol']} on {summary['topology']}{recovery}"


def facts(s: Summary) -> Iterator[tuple[str, str]]:
    if s["status"] == "diverged" and s["distance"] is not None:
        yield "verdict", f"{s['verdict']}, {s['distance']:.2g} from the optimum"
    step = "" if s["step"] is None else f", step {s['step']:.3g}"
    yield "protocol", f"{s['protocol']}{step}, {s['pacing']} pacing"
    yield "network", f"{s['topology']}, {_count(s['agents'], 'agent')}, engine {s['engine']}"
    yield "problem", s["problem"]
    if s["objective"] is not None:
        best = "" if s["optimum_objective"] is None else f" (optimum {s['optimum_objective']:.10g})"
        yield "objective", f"{s['objective']:.10g}{best}"
    if s["test_accuracy"] is not None:
        yield "accuracy", f"{s['test_accuracy']:.2%} of the test rows"
    if s["missing"]:
        yield "missing", some(s["missing"], 20)
    for part in s["parts"][:_PARTS_SHOWN]:
        name = "grad_norm" if part["distance"] is None else "distance"
        yield (
            "part",
            some(part["agents"]) + ("" if part[name] is None else f": {name} {part[name]:.2g}"),
        )
    if s["target"]:
        yield "target", _target(s["target"])
    yield "messages", _messages(s)
    if s["discovery"]["messages"]:
        found = s["discovery"]
        epochs = f"; {s['epochs']} epochs" if s["epochs"] > 1 else ""
        yield "discovery", f"{found['messages']:,} of them, in {seconds(found['seconds'])}{epochs}"
    speed = (
        f", {s['iterations_per_second']:,.0f} iterations/s" if s["iterations_per_second"] else ""
    )
    yield (
        "time",
        f"{seconds(s['emulated_seconds'])} emulated, {seconds(s['wall_seconds'])} real{speed}",
    )
    for note in s["notes"]:
        yield "note", note


def seconds(value: float) -> str:
    for unit, size in (("h", 3600), ("min", 60), ("s", 0.5)):
        if value >= 2 * size:
            return f"{value / max(size, 1):.3g} {unit}"
    return f"{value * 1000:.3g} ms"


def volume(count: float) -> str:
    for unit, size in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= size:
            return f"{count / size:,.1f} {unit}"
    return f"{count:.0f} B"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _messages(s: Summary) -> str:
    sent, lost = s["messages_sent"], s["messages_lost"]
    text = f"{sent:,} sent ({volume(s['bytes'] + s['discovery']['bytes'])})"
    if lost:
        text += f", {lost / sent:.1%} lost, recovery {s['recovery']}"
    return text + (f"; {_count(s['bad_frames'], 'bad frame')} dropped" if s["bad_frames"] else "")


def _target(target: Summary) -> str:
    goal = f"{target['measure']} ≤ {target['value']:g}"
    if not target["reached"]:
        return f"{goal} was not reached"
    cost = f"{seconds(target['seconds'])} and {volume(target['bytes'])}"
    return f"{goal} took {_count(target['iterations'], 'iteration')}, {cost}"


def _why_stalled(s: Summary) -> str:
    if s["recovery"] == "none" and s["messages_lost"]:
        return "With recovery none, each lost message biases the result."
    if s["objective"] is None:
        return ""
    if s["step"] is None:
        return "The protocol may be biased on this graph."
    if s["stochastic"]:
        return "Gradient noise sets a floor: lower the step, or raise the batch."
    return "The step may be too large or far too small, or the protocol biased."
