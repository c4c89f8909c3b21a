"""The delays that one link's messages have had, in bounded memory."""

from array import array
from typing import NamedTuple

KEPT = 1000  # the latest delays, which the quantiles are taken from
PERCENTS = (5, 50, 95)


class Delays(NamedTuple):
    """In nanoseconds: the mean of all, and three quantiles of the latest thousand."""

    mean: float
    p05: int
    median: int
    p95: int


class DelayRecord:
    """It keeps the total of all delays, and the latest one or two thousand."""

    __slots__ = ("_forgotten", "_forgotten_total", "_latest")

    def __init__(self) -> None:
        self._latest = array("q")
        self._forgotten = self._forgotten_total = 0

    def add(self, delay: int) -> None:
        latest = self._latest
        latest.append(delay)
        if len(latest) == 2 * KEPT:
            self._forgotten += KEPT
            self._forgotten_total += sum(latest[:KEPT])
            del latest[:KEPT]

    def summary(self) -> Delays | None:
        if not self._latest:
            return None
        kept = sorted(self._latest[-KEPT:])
        quantiles = (kept[len(kept) * percent // 100] for percent in PERCENTS)
        total = self._forgotten_total + sum(self._latest)
        return Delays(total / (self._forgotten + len(self._latest)), *quantiles)
