"""What a driver tells the observer. All of it is plain msgpack data.

A driver's reports come in order: the traffic and the trace up to a mark, and then its sample.
Whenever it ends without a failure or a divergence, it sends those for the mark LAST, and `Ended`.
"""

import traceback
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import msgpack

from netemu.errors import ProtocolError
from netemu.network import Frame, Link

Ending = Literal["finished", "diverged", "halted", "stopped", "failed"]


class Sample(NamedTuple):
    """Counts are totals since the driver was `born`. `x` is None while the agent is crashed."""

    agent: int
    born: int
    mark: int
    time: int
    iterations: int
    exchanges: int
    gradients: float
    messages: int
    volume: int  # in bytes
    x: bytes | None
    flood_volume: int = 0  # of `volume`, the rows of the map
    logged: Mapping[str, float] | None = None  # the latest value of each name


class EpochBegan(NamedTuple):
    """`size` is that of the agent's map, or None where it has skipped the flood.

    `step` is before any schedule.
    Where faults may be real, it names the map's `members`, and the `senders` in the agent's row.
    """

    agent: int
    time: int
    name: str
    size: int | None
    step: float
    members: Sequence[int] = ()
    senders: Sequence[int] = ()


class LinkTraffic(NamedTuple):
    """One in-link's counts, and its delays in nanoseconds: the columns of links.csv."""

    sender: int
    sent: int
    lost: int
    late: int
    duplicated: int
    corrupted: int
    overflowed: int
    blocked: int
    bursts: int
    bytes: int
    delay_mean: float | None = None
    delay_p05: int | None = None
    delay_median: int | None = None
    delay_p95: int | None = None


class Traffic(NamedTuple):
    """Totals from the driver's birth up to `mark`.

    Where links are real, it counts the `messages` that the driver has sent, and names the senders
    that have fallen `silent`. Between them they show the losses of a link that has died.
    `struck` has the sources of the faults that have chosen a message on any of its links.
    """

    agent: int
    born: int
    mark: int
    bad_frames: int
    links: list[LinkTraffic]
    messages: int = 0
    silent: Sequence[int] = ()
    struck: Sequence[str] = ()


class TracedMessage(NamedTuple):
    """It has no arrival if it was lost, and two if it was duplicated. `stamp` is its frame's."""

    sender: int
    sent: int
    size: int
    arrivals: tuple[int, ...]
    stamp: bytes = b""
    struck_by: str = ""  # the kinds of the faults that chose it

    @classmethod
    def of(cls, link: Link, frame: Frame, arrivals: tuple[int, ...]) -> "TracedMessage":
        """The message that this link has just carried."""
        struck_by = link.tally.struck_by(frame) if link.tally else ""
        return cls(link.sender, frame.sent, frame.size, arrivals, frame.stamp, struck_by)


class Trace(NamedTuple):
    """The messages from the last trace up to `mark`. `origin` is the driver's T₀."""

    agent: int
    mark: int
    origin: int
    messages: list[TracedMessage]


class Ended(NamedTuple):
    """A driver is "halted" by another's divergence, and "stopped" by the coordinator."""

    agent: int
    how: Ending
    time: int = 0
    iterations: int = 0
    cause: str = ""
    traceback: str = ""


Report = Sample | EpochBegan | Traffic | Trace | Ended
COUNTS = ("sent", "lost", "late", "duplicated", "corrupted", "overflowed", "blocked", "bursts")
_KINDS: dict[str, Any] = {k.__name__: k for k in (Sample, EpochBegan, Traffic, Trace, Ended)}


def link_traffic(link: Link) -> LinkTraffic:
    """The link's counts and delays so far."""
    counts = [getattr(link, count) for count in (*COUNTS, "bytes")]
    return LinkTraffic(link.sender, *counts, *(link.delays() or ()))


def failure(agent: int, error: BaseException) -> Ended:
    """The report of an agent that has raised `error`."""
    if isinstance(error, ProtocolError):
        cause = f"the protocol cannot go on: {error}"
    else:
        cause = f"{type(error).__name__}: {error}"
    return Ended(agent, "failed", cause=cause, traceback="".join(traceback.format_exception(error)))


def encode_report(report: Report) -> bytes:
    """A msgpack array: the name of its kind, and then its fields."""
    return bytes(msgpack.packb((type(report).__name__, *report)))


def decode_report(data: bytes) -> Report:
    """Raise ValueError, TypeError or KeyError if it has not the shape of a report."""
    kind, *fields = msgpack.unpackb(data)
    report: Report = _KINDS[kind](*fields)
    if isinstance(report, Traffic):
        return report._replace(links=[LinkTraffic(*link) for link in report.links])
    if isinstance(report, Trace):
        return report._replace(messages=[TracedMessage(*message) for message in report.messages])
    return report
