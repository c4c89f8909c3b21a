"""One node's entry of each power of a matrix, applied to a vector."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from netemu.vectors import Vector

Times = Callable[[Vector], Vector]

_BLOCK = 32  # powers taken at a time
_BLOCKS_KEPT = 64  # for agents of one process that lag behind the first
_NUMBERS_KEPT = 2**22  # so a large map keeps fewer
_SETTLED = 1e-15  # the relative change below which a further power changes nothing


class _Block(NamedTuple):
    """A vector multiplied once, twice and so on."""

    powers: Vector
    last: Vector
    settled: bool


class Powers:
    """One node's entry of startᵀA^k, computed as far as it is asked for, or until it settles.

    `block(k, row)` gives the rows for the powers from k on, from the row before them.
    """

    def __init__(self, start: Vector, node: int, block: Callable[[int, Vector], _Block]) -> None:
        self._row = start
        self._node = node
        self._block = block
        self._values = [float(start[node])]
        self._settled = False

    def at(self, k: int) -> float:
        """The entry for the power k."""
        values = self._values
        while k >= len(values):
            if self._settled:
                return values[-1]
            powers, self._row, self._settled = self._block(len(values), self._row)
            values += powers[:, self._node].tolist()
        return values[k]


class PowersOfOnes:
    """Every node starts from the same ones, so agents that share a process share the work."""

    def __init__(self, size: int, times: Times) -> None:
        self._ones = np.ones(size)
        self._times = times
        self._blocks: dict[int, _Block] = {}
        self._kept = min(_BLOCKS_KEPT, _NUMBERS_KEPT // (_BLOCK * size) + 2)

    def of(self, node: int) -> Powers:
        return Powers(self._ones, node, self._block)

    def _block(self, k: int, row: Vector) -> _Block:
        blocks = self._blocks
        if k not in blocks:
            if len(blocks) == self._kept:
                del blocks[next(iter(blocks))]
            blocks[k] = _block(self._times, k, row)
        return blocks[k]


def powers_of_unit(size: int, node: int, times: Times) -> Powers:
    """From the node's unit vector, which no other node has any use for."""
    start = np.zeros(size)
    start[node] = 1
    return Powers(start, node, partial(_block, times))


def has_settled(power: Vector, before: Vector) -> bool:
    """Whether one more product with A has changed no entry by more than rounding."""
    return bool((np.abs(power - before) <= _SETTLED * power).all())


def _block(times: Times, _k: int, row: Vector) -> _Block:
    powers = np.empty((_BLOCK, len(row)))
    for k in range(_BLOCK):
        row = powers[k] = times(row)
    return _Block(powers, row, has_settled(row, powers[-2]))
