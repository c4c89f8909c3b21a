"""Where a node's sockets go, and the few words that it exchanges with the observer."""

from collections.abc import Mapping
from dataclasses import dataclass

READY, START, STOP = b"ready", b"start", b"stop"


@dataclass(frozen=True)
class Wiring:
    """`inbox` is bound; the rest are connected to."""

    inbox: str
    listeners: Mapping[int, str]
    observer: str
