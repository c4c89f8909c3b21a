"""Which cell a worker runs next.

Cells go out in the grid's order. But a worker that takes a cell also claims its share of the rest
of that cell's series, since it may run them abreast. A claim holds only until another worker has
nothing else to do.
"""

import math
from collections import defaultdict, deque
from collections.abc import Sequence

from netemu.sweeps.cells import PlannedCell

_LONGEST_CLAIM = 32  # cells; more abreast gain nothing


class Queue:
    """The cells that no worker has begun. Workers are numbered from 0."""

    def __init__(self, cells: Sequence[PlannedCell], workers: int) -> None:
        self._claims: list[deque[PlannedCell]] = [deque() for _ in range(workers)]
        self._unclaimed = deque(_shares(cells, workers))

    def __bool__(self) -> bool:
        return bool(self._unclaimed) or any(self._claims)

    def take(self, worker: int) -> tuple[PlannedCell, list[PlannedCell]]:
        """The worker's next cell, and those that it has claimed to run after it."""
        claim = self._claims[worker]
        if not claim:
            claim += self._unclaimed.popleft() if self._unclaimed else [self._longest_claim.pop()]
        return claim.popleft(), list(claim)

    @property
    def _longest_claim(self) -> deque[PlannedCell]:
        return max(self._claims, key=len)


def _shares(cells: Sequence[PlannedCell], workers: int) -> list[list[PlannedCell]]:
    """Each series in nearly equal shares, of which there are enough for all the workers."""
    series: dict[object, list[PlannedCell]] = defaultdict(list)
    for cell in cells:
        series[cell if cell.series is None else cell.series].append(cell)
    longest = min(math.ceil(len(cells) / workers), _LONGEST_CLAIM)
    shares = []
    for members in series.values():
        length = math.ceil(len(members) / math.ceil(len(members) / longest))
        shares += [members[first : first + length] for first in range(0, len(members), length)]
    return shares
