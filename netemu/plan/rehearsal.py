"""A dry run of two iterations, which shows a protocol's pace and whether it fits the graph.

What it finds sizes the window and spaces the samples. It never decides how long a run is.
"""

from contextlib import redirect_stdout
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from netemu.agent import Epoch, Node, Setup
from netemu.agent.agent import LONGEST_CYCLE
from netemu.agent.epoch import weights_in
from netemu.agent.node import Work
from netemu.driver.timing import Rhythm
from netemu.errors import Diverged, ProtocolError
from netemu.network.frame import charged_size
from netemu.weights import Map


class Beat(NamedTuple):
    """What had been done when the last exchange before a yield went out."""

    iterations: int
    exchanges: int
    gradients: int

    def time(self, window: int, compute: int) -> int:
        return self.exchanges * window + self.gradients * compute


@dataclass(frozen=True)
class Rehearsal:
    """The first two yields that follow an exchange, and the largest message in bytes."""

    first: Beat
    second: Beat
    size: int

    @property
    def exchanges(self) -> int:
        """In one period."""
        return self.second.exchanges - self.first.exchanges

    @property
    def gradients(self) -> int:
        """In one period."""
        return self.second.gradients - self.first.gradients

    def rhythm(self, window: int, compute: int) -> Rhythm:
        first, second = self.first.time(window, compute), self.second.time(window, compute)
        period, iterations = second - first, self.second.iterations - self.first.iterations
        return Rhythm(period, iterations, first - self.first.iterations * period // iterations)


def rehearse(setup: Setup, found: Map) -> Rehearsal:
    """Run one agent, whose neighbours echo it. Raise ProtocolError if it cannot work here."""
    epoch = Epoch(b"", tuple(range(found.size)), found)
    weights = weights_in(epoch, setup.id, setup.protocol.matrix)
    work = Work(setup.objective.x0, lambda x: x - 1, np.random.default_rng(0))
    node = Node(setup, work, epoch, weights)
    beats: list[Beat] = []
    gradients = size = 0

    async def run() -> None:
        async for _ in setup.iterates(node):
            node.end_iteration()
            work.iterations += 1
            if work.exchanges > (beats[-1].exchanges if beats else 0):
                beats.append(Beat(work.iterations, work.exchanges, gradients))
            if len(beats) == 2:
                return
            if work.iterations > 2 * LONGEST_CYCLE:
                break
        raise ProtocolError("it must go on exchanging and yielding x for as long as the run lasts")

    running = run()
    try:
        with redirect_stdout(None):
            while True:
                payload = running.send(None)
                gradients, size = work.gradients, max(size, charged_size(payload))
                for sender in weights.senders:
                    node.channels[payload.tag].put(sender, work.exchanges, payload.body)
    except StopIteration:
        return Rehearsal(beats[0], beats[1], size)
    except ProtocolError:
        raise
    except (Exception, SystemExit, Diverged):
        # If it is more than the echoes' doing, the run itself will say where and why it fails.
        return Rehearsal(Beat(1, 1, 1), Beat(2, 2, 2), max(size, 8 * len(work.x)))
