"""What a host tells the observer. All of it is plain msgpack data."""

from typing import Any, Literal, NamedTuple

import msgpack

from netemu.network import Link

COUNTS = ("sent", "lost", "late", "duplicated", "corrupted", "overflowed", "blocked", "bursts")


class Sample(NamedTuple):
    """Counts are totals since the host was `born`. `x` is None while the agent is crashed."""

    agent: int
    born: int
    mark: int
    time: int
    iterations: int
    exchanges: int
    gradients: int
    messages: int
    volume: int  # in bytes
    x: bytes | None


class EpochBegan(NamedTuple):
    agent: int
    time: int
    name: str
    size: int | None
    step: float


class Traffic(NamedTuple):
    """`links` has (sender, COUNTS and then bytes, delays) for each in-link."""

    agent: int
    born: int
    bad_frames: int
    links: list[tuple[int, list[int], tuple[float, int, int, int] | None]]


class Trace(NamedTuple):
    """(sender, sent, size, arrivals) for each message since the last trace."""

    agent: int
    messages: list[tuple[int, int, int, tuple[int, ...]]]


class Ended(NamedTuple):
    """A host is "halted" by another's divergence, and "stopped" by the observer."""

    agent: int
    how: Literal["finished", "diverged", "halted", "stopped", "failed"]
    time: int = 0
    iterations: int = 0
    cause: str = ""
    traceback: str = ""


Report = Sample | EpochBegan | Traffic | Trace | Ended
_KINDS: dict[str, Any] = {k.__name__: k for k in (Sample, EpochBegan, Traffic, Trace, Ended)}


def link_counts(link: Link) -> tuple[int, list[int], tuple[float, int, int, int] | None]:
    return link.sender, [*(getattr(link, count) for count in COUNTS), link.bytes], link.delays()


def encode_report(report: Report) -> bytes:
    return bytes(msgpack.packb((type(report).__name__, *report)))


def decode_report(data: bytes) -> Report:
    kind, *fields = msgpack.unpackb(data)
    report: Report = _KINDS[kind](*fields)
    return report
