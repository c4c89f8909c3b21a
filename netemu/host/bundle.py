"""Everything that one host is given."""

from dataclasses import dataclass

from netemu.agent import Setup
from netemu.network import Health, InLink


@dataclass(frozen=True)
class Pacing:
    """The same for every host of a run.

    window: how long an agent listens, under async pacing; None is sync pacing.
    marks: when to sample: iterations under sync pacing, times under async. The last is the stop.
    """

    window: int | None
    compute: int
    marks: tuple[int, ...]
    wall: bool = False

    @property
    def mortal(self) -> bool:
        """Whether the run goes on without a process or a frame: async, on the wall clock."""
        return bool(self.wall and self.window)


@dataclass(frozen=True)
class Bundle:
    """The host knows its links; the agent, which gets only `setup`, does not."""

    name: str
    setup: Setup
    pacing: Pacing
    links: tuple[InLink, ...]
    listeners: tuple[int, ...]
    frame_limit: int
    health: tuple[tuple[int, Health], ...] = ()
    partners: tuple[int, ...] | None = None  # the one sender heard in each round, if W varies
    retransmit: bool = False
    checksums: bool = False
    trace: bool = False
