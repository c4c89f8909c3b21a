"""The benchmark's vocabulary.

A case has contenders, which each do the same work once and return their figures, and targets,
which compare the medians of those figures.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

# The names of the figures, which are also the table's headings.
RATE = "iter/s"
STARTUP = "start s"  # from the command to the first iteration
TOTAL = "total s"
PEAK = "peak MB"  # of all processes together
AGENT = "agent MB"  # of one agent's process
EXCESS = "f − f*"

Figures = dict[str, float]
Contender = Callable[[], Figures]


class Failed(Exception):
    """A contender did not do the work, so its time means nothing."""


@dataclass(frozen=True)
class Bench:
    """What the command line asked for, as every case is given it."""

    folder: Path  # temporary, for inputs and results
    scale: float
    timeout: float  # seconds a command
    a9a: Path | None
    peers: Path  # the Python that has DISROPT and mpi4py
    engines: Sequence[str]

    def scaled(self, size: int, least: int = 20) -> int:
        """A size times --scale, which does not shrink it below `least`."""
        return max(round(size * self.scale), min(least, size))

    def scratch(self) -> TemporaryDirectory[str]:
        """An empty folder, for one turn of a contender."""
        return TemporaryDirectory(dir=self.folder)


@dataclass(frozen=True)
class Target:
    """A contender's median, over another's if `over` is given, and times `factor`.

    With neither `least` nor `most`, the ratio is only shown.
    """

    figure: str
    of: str
    over: str | None = None
    least: float | None = None
    most: float | None = None
    factor: float = 1.0
    label: str = ""


@dataclass(frozen=True)
class Case:
    """One comparison, with its contenders by name."""

    title: str
    contenders: Mapping[str, Contender]
    targets: Sequence[Target] = ()
