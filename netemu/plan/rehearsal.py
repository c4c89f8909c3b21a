"""A dry run of two iterations, which shows a protocol's rhythm and whether it fits the graph."""

from contextlib import redirect_stdout
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from netemu.agent import Epoch, Node, Setup
from netemu.agent.agent import LONGEST_CYCLE
from netemu.agent.epoch import weights_in
from netemu.agent.node import Work
from netemu.errors import ProtocolError
from netemu.network.frame import ENVELOPE_BYTES
from netemu.weights import Map


class Beat(NamedTuple):
    """What had been done when the last exchange before a yield went out."""

    iterations: int
    exchanges: int
    gradients: int


@dataclass(frozen=True)
class Rhythm:
    """The first two yields that follow an exchange, and the largest message in bytes."""

    first: Beat
    second: Beat
    size: int

    def period(self, window: int, compute: int) -> int:
        return _time(self.second, window, compute) - _time(self.first, window, compute)

    def end_of(self, iteration: int, window: int, compute: int) -> int:
        """When an agent at nominal speed ends this iteration."""
        cycles = (iteration - self.first.iterations) * self.period(window, compute)
        return max(_time(self.first, window, compute) + cycles // self.cycle, 1)

    @property
    def cycle(self) -> int:
        """Iterations a period: 1, unless the protocol takes local steps."""
        return self.second.iterations - self.first.iterations

    @property
    def exchanges(self) -> int:
        return self.second.exchanges - self.first.exchanges


def _time(beat: Beat, window: int, compute: int) -> int:
    return beat.exchanges * window + beat.gradients * compute


def rehearse(setup: Setup, found: Map) -> Rhythm:
    """Run one agent, whose neighbours echo it. Raise ProtocolError if it cannot work here."""
    epoch = Epoch(b"", tuple(range(found.size)), found)
    weights = weights_in(epoch, setup.id, setup.protocol.matrix)
    work = Work(setup.objective.x0, lambda x: x - 1, np.random.default_rng(0))
    node = Node(setup, work, epoch, weights)
    beats: list[Beat] = []
    sent = size = 0

    async def run() -> None:
        async for _ in setup.iterates(node):
            node.end_iteration()
            work.iterations += 1
            if work.exchanges > (beats[-1].exchanges if beats else 0):
                beats.append(Beat(work.iterations, work.exchanges, sent))
            if len(beats) == 2:
                return
            if work.iterations > 2 * LONGEST_CYCLE:
                break
        raise ProtocolError("it must go on exchanging and yielding x for as long as the run lasts")

    running = run()
    try:
        with redirect_stdout(None):
            while True:
                tag, body, _ = running.send(None)
                sent, size = work.gradients, max(size, ENVELOPE_BYTES + len(tag) + len(body))
                for sender in weights.senders:
                    node.channels[tag].put(sender, work.exchanges, body)
    except StopIteration:
        return Rhythm(beats[0], beats[1], size)
    except ProtocolError:
        raise
    except (Exception, SystemExit):
        # If it is more than the echoes' doing, the run itself will say where and why it fails.
        return Rhythm(Beat(1, 1, 1), Beat(2, 2, 2), max(size, 8 * len(work.x)))
