"""Where a curve is heading.

Samples are unevenly spaced and may be few, so a curve is cut by time, never by counting rows.
Values are compared by rank and by ratio, so neither their units nor an outlier decide anything.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean, median
from typing import Any

import numpy as np

MetricRows = Sequence[Mapping[str, Any]]  # of metrics.csv

# The share of pairs in which the later value must be the lower (the Mann-Whitney statistic).
# Noise gives a half.
_CLEAR_MAJORITY = 0.85
_SAME = 1e-5  # relatively: values so close are one point of a cycle
_LEAST_FOR_PEAKS = 8  # values, for their largest to say how high a ripple goes


@dataclass(frozen=True)
class Trend:
    """One measure's values in the last quarter of a stretch of time, and in the one before.

    halfway: the value midway in time between the first and the last of them.
    earlier: the values before both.
    """

    before: list[float]
    last: list[float]
    halfway: float | None = None
    earlier: Sequence[float] = ()

    @classmethod
    def of(cls, rows: MetricRows, name: str, *, floor: float = 0.0, span: float = 1 / 4) -> "Trend":
        """The trend of a measure's height above `floor`. `span` can replace the quarter."""
        known = [row for row in rows if row[name] is not None]
        if len(known) < 2:
            return cls([], [])
        # An exchange on a link with no delay takes no time, and so a whole run may take none.
        axis = "time" if known[-1]["time"] > known[0]["time"] else "iteration"
        start, end = known[0][axis], known[-1][axis]
        width = span * (end - start)
        values = [row[name] - floor for row in known]
        middle = _within(sum(row[axis] <= end - width for row in known), 1, len(known) - 1)
        first = _within(sum(row[axis] <= end - 2 * width for row in known), 0, middle - 1)
        times = [row[axis] for row in known]
        halfway = float(np.interp((times[first] + end) / 2, times, values))
        return cls(values[first:middle], values[middle:], halfway, values[:first])

    @property
    def values(self) -> list[float]:
        """Those of both quarters, in order."""
        return self.before + self.last

    def falls(self, gain: float) -> bool:
        """Whether it clearly falls, and by at least this share of its height."""
        if not self.last:
            return False
        lower = sum(late < early for early in self.before for late in self.last)
        if lower < _CLEAR_MAJORITY * len(self.before) * len(self.last):
            return False
        height = median(self.before)
        return median(self.last) < height - gain * abs(height) and not self._cycles()

    def rises(self) -> bool:
        """Whether it clearly rises."""
        higher = sum(late > early for early in self.before for late in self.last)
        return bool(self.last) and higher >= _CLEAR_MAJORITY * len(self.before) * len(self.last)

    def _cycles(self) -> bool:
        """Whether it has had its last values before: a cycle's samples may look like a fall."""
        seen = [*self.earlier, *self.before]
        return all(
            any(math.isclose(late, early, rel_tol=_SAME) for early in seen) for late in self.last
        )

    def peaks_halve(self) -> bool:
        """Whether its ripples die down, as those of a method with momentum do."""
        enough = min(len(self.before), len(self.last)) >= _LEAST_FOR_PEAKS
        return enough and 0 < max(self.last) < max(self.before) / 2

    def mean_halves(self) -> bool:
        """Whether its mean falls to less than half, over enough values to be no accident."""
        enough = min(len(self.before), len(self.last)) >= _LEAST_FOR_PEAKS
        return enough and 0 < fmean(self.last) < fmean(self.before) / 2

    def sinks(self, gain: float) -> bool:
        """Whether its peaks fall, and its troughs by this share, as those of a sawtooth may."""
        if min(len(self.before), len(self.last)) < _LEAST_FOR_PEAKS:
            return False
        return max(self.last) < max(self.before) and min(self.last) < (1 - gain) * min(self.before)

    def descends(self, gain: float) -> bool:
        """Whether it falls from nearly every value to the next, which a rare kick does not upset.

        It must end by this share below all of the quarter before.
        """
        if min(len(self.before), len(self.last)) < _LEAST_FOR_PEAKS:
            return False
        falls = [late < early for early, late in pairwise(self.values)]
        return fmean(falls) >= _CLEAR_MAJORITY and self.last[-1] < (1 - gain) * min(self.before)

    def ends_at_a_new_low(self, gain: float) -> bool:
        """Whether most of the last values are below all earlier ones, by this share."""
        if len(self.earlier) < _LEAST_FOR_PEAKS:
            return False
        return 0 < median(self.last) < (1 - gain) * min(*self.earlier, *self.before)

    def fall_to_come(self) -> float:
        """How much further a smooth fall will go (Aitken's Δ²), or infinity unless it slows."""
        values = self.values
        if not self.last or values != sorted(values, reverse=True) or not self.halfway:
            return math.inf
        first, second = values[0] - self.halfway, self.halfway - values[-1]
        if second >= first:
            return math.inf
        return second**2 / (first - second)

    def variation(self) -> float:
        """Its range, as a share of its largest value."""
        largest = max(map(abs, self.values), default=0.0)
        return (max(self.values) - min(self.values)) / largest if largest else 0.0


def rows_since(rows: MetricRows, time: float) -> MetricRows:
    """The rows from this time on."""
    return [row for row in rows if row["time"] >= time]


def _within(index: int, least: int, most: int) -> int:
    return max(least, min(index, most))
