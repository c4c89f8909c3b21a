"""The arithmetic of running sums (Hadjicostis, Vaidya and Domínguez-García).

A sender broadcasts σ, the sum of all that it has offered, and a receiver uses what σ has grown by.
Rounding must never add up, or the conserved quantity would drift however long the run.

A tracker dies away, so its σ stops growing, and one float64 a number is as good as no loss at all.
A mass, such as push-sum's weight, never dies away. Its σ grows for ever and would round away more
and more of each offer, so it travels in double-double form: a high word and a low word.
"""

from typing import Any

import numpy as np

from netemu.vectors import Vector

_FOLD_EVERY = 16  # offers; more would round more, and fewer cost more
_STILL_GROWING = 2.0**-20  # of a sum: far above rounding, and far below a mass's growth
_WEIGHT_GRID = 2.0**-23
_SPLITTER = 2.0**29  # leaves 25 bits, whose products with the grid's 23 add up without rounding


class RunningSum:
    """The sender's σ, which is `high` + `low`."""

    def __init__(self, shape: int | tuple[int, ...]) -> None:
        self.high = np.zeros(shape)
        self.low = np.zeros(shape)
        self._offers = 0
        self._looked_at = self.high.copy()

    def add(self, offer: Vector, rounded: Vector) -> None:
        """Kahan summation, in blocks. `rounded` gets σ, and what that leaves out goes out later."""
        self.low += offer
        np.add(self.high, self.low, rounded)
        self._offers += 1
        if not self._offers % _FOLD_EVERY:
            self.low -= rounded - self.high
            self.high[...] = rounded

    def add_exactly(self, offer: Vector, rounded: Vector) -> None:
        """Knuth's TwoSum, and then Dekker's renormalisation. σ is then `rounded` + `low`."""
        total = self.high + offer
        taken = total - self.high
        self.low += (self.high - (total - taken)) + (offer - taken)
        np.add(total, self.low, rounded)
        self.low -= rounded - total
        self.high[...] = rounded

    def has_grown(self, axis: int | None = None) -> Any:
        """Whether σ has changed by far more than rounding since the last call, along this axis."""
        now = self.high + self.low
        before, self._looked_at = self._looked_at, now
        return np.abs(now - before).max(axis) > _STILL_GROWING * np.abs(now).max(axis)


class ExactGrowth:
    """The receiver's side in double-double: what the weighted sum of the senders' σ has grown by.

    The product is split as Ozaki, Ogita, Oishi and Rump do, so that its leading part is exact.
    What the result cannot hold is carried over to the next one.
    """

    def __init__(self, weights: Vector, returned: Vector) -> None:
        """`returned` is how much of the weighted sum has been handed out already."""
        shape = len(weights), returned.shape[-1]
        self.lows = np.zeros(shape)  # the low words of each sender's newest message
        self._used_highs, self._used_lows = np.zeros(shape), np.zeros(shape)
        leading = np.round(weights / _WEIGHT_GRID) * _WEIGHT_GRID
        self._weights = weights
        self._leading_weights = leading
        self._trailing_weights = weights - leading
        self._returned: Vector | float = returned
        self._carried = np.zeros(returned.shape)

    def take(self, highs: Vector) -> Vector:
        growth = highs - self._used_highs
        shift = _SPLITTER * np.abs(growth).max(axis=0)
        leading = (growth + shift) - shift
        trailing = (growth - leading) + (self.lows - self._used_lows)
        self._used_highs[...], self._used_lows[...] = highs, self.lows
        exact = self._leading_weights.dot(leading) - self._returned
        rest = self._trailing_weights.dot(leading) + self._weights.dot(trailing) + self._carried
        total: Vector = exact + rest
        self._returned, self._carried = 0.0, rest - (total - exact)
        return total
