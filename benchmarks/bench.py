"""What a case is given, and what it is made of."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

RATE, STARTUP, TOTAL = "iter/s", "start s", "total s"
PEAK, AGENT, EXCESS = "peak MB", "agent MB", "f − f*"

Figures = dict[str, float]
Contender = Callable[[], Figures]


class Failed(Exception):
    """A contender did not do the work, so its time means nothing."""


@dataclass(frozen=True)
class Bench:
    folder: Path
    scale: float
    timeout: float
    a9a: Path | None
    peers: Path  # the Python that has DISROPT and mpi4py
    engines: Sequence[str]

    def scaled(self, size: int, least: int = 20) -> int:
        return max(round(size * self.scale), min(least, size))

    def scratch(self) -> TemporaryDirectory[str]:
        return TemporaryDirectory(dir=self.folder)


@dataclass(frozen=True)
class Target:
    """A contender's median, over another's if `over` is given, and times `factor`."""

    figure: str
    of: str
    over: str | None = None
    least: float | None = None
    most: float | None = None
    factor: float = 1.0
    label: str = ""


@dataclass(frozen=True)
class Case:
    title: str
    contenders: Mapping[str, Contender]
    targets: Sequence[Target] = ()
