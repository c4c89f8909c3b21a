"""A run's summary in plain words. It reads the summaries of every format."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from netemu.text_table import WIDTH, text_table
from netemu.topology.graph import some

Summary = Mapping[str, Any]
_LABEL_WIDTH = 10
_PARTS_SHOWN = 6
_MISSING_SHOWN = 20
_OPENINGS = {
    "converged": "Converged",
    "settled": "Settled at the noise floor",
    "improving": "Not converged yet, but still improving",
    "stalled": "Not converged; the run stalled",
    "unknown": "Finished",
}


def describe(summary: Summary) -> str:
    """The verdict, and then the facts, within 80 columns."""
    return f"{textwrap.fill(headline(summary), WIDTH)}\n\n{fact_table(list(facts(summary)))}"


def fact_table(rows: Sequence[tuple[str, str]], *, wrap: bool = True) -> str:
    """Labelled facts, in line with those that `describe` prints."""
    return text_table(rows, indent="  ", least_widths=[_LABEL_WIDTH], wrap=wrap)


def headline(summary: Summary) -> str:
    """How the run ended and where, with any advice."""
    status, verdict = summary["status"], summary["verdict"]
    after = f"after {_count(summary['iterations'], 'iteration')}"
    if status == "failed":
        return f"The run ended early: {summary['reason'].rstrip('.')}."
    if status == "diverged":
        return f"Diverged: {summary['reason']}."
    if status == "running":
        return f"Still running {after}: {_where(summary)}."
    if status == "interrupted":
        return f"Interrupted {after}: {_where(summary)}."
    advice = summary.get("advice") or ""  # format 1 has none
    if verdict == "unknown":
        advice = "Their rows are on their hosts, so f was not measured."
    return f"{_OPENINGS[verdict]}: {after}, {_where(summary)}. {advice}".rstrip()


def caption(summary: Summary) -> str:
    """What ran, in a few words. Where messages were lost, it names the recovery."""
    text = f"{summary['protocol']} on {summary['topology']}"
    if summary["messages_lost"]:
        text += f", recovery {summary['recovery']}"
    return text


def facts(summary: Summary) -> Iterator[tuple[str, str]]:
    """A label and a line of text for each thing worth knowing."""
    if summary["status"] == "diverged" and summary["distance"] is not None:
        yield "verdict", f"{summary['verdict']}, {summary['distance']:.2g} from the optimum"
    yield "protocol", _protocol(summary)
    agents = _count(summary["agents"], "agent")
    yield "network", f"{summary['topology']}, {agents}, engine {summary['engine']}"
    yield "problem", summary["problem"]
    if summary["objective"] is not None:
        yield "objective", _objective(summary)
    if summary["test_accuracy"] is not None:
        yield "accuracy", f"{summary['test_accuracy']:.2%} of the test rows"
    if summary["missing"]:
        yield "missing", some(summary["missing"], _MISSING_SHOWN)
    if summary.get("unknown"):
        yield "unknown", f"{some(summary['unknown'], _MISSING_SHOWN)}: out of the observer's reach"
    for part in summary["parts"][:_PARTS_SHOWN]:
        yield "part", _part(part)
    if summary["target"]:
        yield "target", _target(summary["target"])
    yield "messages", _messages(summary)
    if summary["discovery"]["messages"]:
        yield "discovery", _discovery(summary)
    yield "time", _time(summary)
    for note in summary["notes"]:
        yield "note", note


def goal(target: Summary) -> str:
    """A summary's target, such as "distance ≤ 0.01" or "test_accuracy ≥ 90%"."""
    if target["measure"] == "test_accuracy":
        return f"test_accuracy ≥ {100 * target['value']:g}%"
    return f"{target['measure']} ≤ {target['value']:g}"


def seconds(value: float) -> str:
    """A time in seconds, in the unit that suits it."""
    for unit, size, least in (("h", 3600, 7200), ("min", 60, 120), ("s", 1, 1)):
        if value >= least:
            return f"{value / size:.3g} {unit}"
    return f"{value * 1000:.3g} ms"


def volume(count: float) -> str:
    """A number of bytes, in the unit that suits it."""
    for unit, size in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= size:
            return f"{count / size:,.1f} {unit}"
    return f"{count:.0f} B"


def _where(summary: Summary) -> str:
    if summary["distance"] is not None:
        optimum = "the optimum"
        if summary["parts"]:
            optimum = "its part's optimum"
        elif summary["missing"]:
            optimum = "the survivors' optimum"
        if summary["verdict"] == "stalled":
            return f"the furthest agent stays {summary['distance']:.2g} from {optimum}"
        who = "every agent in reach" if summary.get("unknown") else "every agent"
        return f"{who} is within {summary['distance']:.2g} of {optimum}"
    if summary["grad_norm"] is not None:
        return f"the gradient's norm is {summary['grad_norm']:.2g}"
    if summary["consensus_error"] is not None:
        return f"the agents agree to within {summary['consensus_error']:.2g}"
    return "nothing was measured"


def _protocol(summary: Summary) -> str:
    step = "" if summary["step"] is None else f", step {summary['step']:.3g}"
    return f"{summary['protocol']}{step}, {summary['pacing']} pacing"


def _objective(summary: Summary) -> str:
    text = f"{summary['objective']:.10g}"
    if summary["optimum_objective"] is not None:
        text += f" (optimum {summary['optimum_objective']:.10g})"
    return text


def _part(part: Summary) -> str:
    for name in ("distance", "grad_norm"):
        if part[name] is not None:
            return f"{some(part['agents'])}: {name} {part[name]:.2g}"
    return some(part["agents"])


def _target(target: Summary) -> str:
    if not target["reached"]:
        return f"{goal(target)} was not reached"
    cost = f"{seconds(target['seconds'])} and {volume(target['bytes'])}"
    text = f"{goal(target)} took {_count(target['iterations'], 'iteration')}, {cost}"
    if not target.get("held", True):  # format 1 does not say
        text += ", but did not hold"
    return text


def _messages(summary: Summary) -> str:
    sent, lost = summary["messages_sent"], summary["messages_lost"]
    text = f"{sent:,} sent ({volume(summary['bytes'] + summary['discovery']['bytes'])})"
    if lost:
        text += f", {lost / sent:.1%} lost, recovery {summary['recovery']}"
    if summary["bad_frames"]:
        text += f"; {_count(summary['bad_frames'], 'bad frame')} dropped"
    return text


def _discovery(summary: Summary) -> str:
    discovery = summary["discovery"]
    text = f"{discovery['messages']:,} of them, in {seconds(discovery['seconds'])}"
    if summary["epochs"] > 1:
        text += f"; {summary['epochs']} epochs"
    return text


def _time(summary: Summary) -> str:
    emulated, real = seconds(summary["emulated_seconds"]), seconds(summary["wall_seconds"])
    text = f"{emulated} emulated, {real} real"
    if summary["iterations_per_second"]:
        text += f", {summary['iterations_per_second']:,.0f} iterations/s"
    return text


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
