"""What a node and the coordinator say to each other, beside the driver's reports.

An order says when to run, or what now befalls the driver's own agent and in-links. None reaches the
agent.
"""

from dataclasses import astuple, dataclass
from typing import NamedTuple, get_args

import msgpack

from netemu.driver import Report
from netemu.driver.reports import decode_report, encode_report


class Ready(NamedTuple):
    """The node is listening. It says so again whenever one of its connections changes.

    A node that is running says in which run, as `Start` told it, so an observer can take that up.
    """

    agent: int
    unreached: list[int]  # the listeners that it has no connection to
    began: int | None = None
    elapsed: int = 0
    rows: int | None = None  # that it has read on its host


class Gap(NamedTuple):
    """A frame from `sender` never came, in a run that needs every one."""

    agent: int
    sender: int


@dataclass(frozen=True)
class Start:
    """Begin. The run began at `began` by the coordinator's calendar, `elapsed` nanoseconds ago.

    `iterations_done` are those of the agent's earlier processes, which count towards the run's.
    A node that is `unobserved` gives itself this order.
    """

    began: int
    elapsed: int
    iterations_done: int = 0
    unobserved: bool = False


@dataclass(frozen=True)
class Revise:
    """Faults have been injected or healed. `packed` is the driver's `Revision`."""

    packed: bytes


@dataclass(frozen=True)
class Finish:
    """The run's iterations are done. A node may miss the frames that say so, on the wall clock."""


@dataclass(frozen=True)
class Stop:
    """End the driver if it is still going, and exit. `reason` is for the node's user."""

    reason: str = ""


@dataclass(frozen=True)
class Probe:
    """Asks for nothing. Sending it shows the coordinator whether the connection stands."""


@dataclass(frozen=True)
class Acknowledge:
    """The node's Ended has come, and so has all that it sent before."""


NodeMessage = Report | Ready | Gap
Order = Start | Revise | Finish | Stop | Probe | Acknowledge

_ORDERS: dict[str, type[Order]] = {kind.__name__: kind for kind in get_args(Order)}
_NOTICES: dict[bytes, type[Ready | Gap]] = {b"Ready": Ready, b"Gap": Gap}


def encode_order(order: Order) -> bytes:
    """One msgpack array: the order's name, and its fields."""
    return bytes(msgpack.packb((type(order).__name__, *astuple(order))))


def decode_order(data: bytes) -> Order:
    """The inverse of `encode_order`."""
    name, *fields = msgpack.unpackb(data)
    return _ORDERS[name](*fields)


def encode_message(message: NodeMessage) -> list[bytes]:
    """A report is one part. Any other message is two: its name, and its fields."""
    if isinstance(message, Ready | Gap):
        return [type(message).__name__.encode(), msgpack.packb(message)]
    return [encode_report(message)]


def decode_message(parts: list[bytes]) -> NodeMessage:
    """Raise ValueError, TypeError or KeyError if the parts are no message."""
    if len(parts) == 1:
        return decode_report(parts[0])
    name, fields = parts
    return _NOTICES[name](*msgpack.unpackb(fields))
