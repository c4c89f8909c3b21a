"""The summary's notes on faults that did not do what their user meant."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from netemu.faults import Fault
from netemu.recording.observer import Observer
from netemu.units import SECOND


def fault_notes(seen: Observer, length: float, gradients: float) -> Iterator[str]:
    """For a run of `length` seconds, at most one for each entry of the schedule."""
    entries = defaultdict(list)
    for fault in seen.plan.network.faults:
        if fault.listed:
            entries[fault.source].append(fault)
    struck = {source for traffic in seen.traffic.values() for source in traffic.struck}
    gradient_time = round(gradients * seen.plan.timing.compute)
    for source, turns in entries.items():
        note = _note(turns, length, gradient_time, struck)
        if note:
            yield f"{source} {note}"


def _note(
    turns: Sequence[Fault], length: float, gradient_time: int, struck: Collection[str]
) -> str | None:
    first, last = turns[0], turns[-1]
    if first.at / SECOND > length:
        return (
            f"was due at {first.at / SECOND:g} s, after the run's end at {length:g} s; "
            "give more iterations, or a duration"
        )
    if first.on_messages() and first.source not in struck:
        return "struck no message; with trace = true, each one's iteration and channel are listed"
    if len(last.starts(round(length * SECOND))) > 1:
        return f"did not repeat after {last.at / SECOND:g} s; give the run a duration"
    return first.idle_note(gradient_time)
