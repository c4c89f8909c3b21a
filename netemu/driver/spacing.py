"""Keeping a run with an automatic step stable while a fault makes messages late.

A stream of stale messages feeds an oscillation, at all but a uselessly small step. But exchanges of
numbers lose nothing with a message, so the driver spaces the late ones out, as stop-and-wait does:
the next that it passes on was sent at least a round trip after the last, when its sender could have
heard the news. The link is then a slow one, and not a stale one. The wait is drawn, as in a
backoff, since links that all deliver at one moment can swing together too.
"""

from random import Random

from netemu.agent import Payload, Setup
from netemu.agent.payload import OBJECT


class Spacing:
    """For the late messages from one sender. `window` is the agents' time to listen."""

    def __init__(self, setup: Setup, sender: int, window: int) -> None:
        self._window = window
        self._random = Random(f"{setup.seed} {sender} {setup.id}")
        self._next: dict[bytes, int] = {}  # by tag, the earliest time of sending that will pass

    def thinned(self, payload: Payload, sent: int, delay: int) -> Payload:
        """The message, or only its rows of the map and its sign of life."""
        tag = payload.tag
        if not delay or not tag or tag.startswith(OBJECT):
            return payload
        if sent < self._next.get(tag, 0):
            return Payload(rows=payload.rows)
        self._next = {other: time for other, time in self._next.items() if time > sent}
        round_trip = 2 * (delay + self._window)
        self._next[tag] = sent + round(round_trip * self._random.uniform(1, 2))
        return payload
