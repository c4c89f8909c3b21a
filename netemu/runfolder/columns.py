"""A table that is held as one array a column, so that millions of rows cost no object each."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

TableRow = dict[str, Any]  # one line of a table, by column

_CHUNK = 2**16  # rows that are Python objects at one time


@dataclass(frozen=True, eq=False)
class Columns(Sequence[TableRow]):
    """It reads and compares as a list of rows, in which a NaN is None. Text has dtype object."""

    arrays: Mapping[str, NDArray[Any]]

    def __len__(self) -> int:
        return len(next(iter(self.arrays.values())))

    @overload
    def __getitem__(self, index: int) -> TableRow: ...
    @overload
    def __getitem__(self, index: slice) -> "Columns": ...
    def __getitem__(self, index: int | slice) -> "TableRow | Columns":
        if isinstance(index, slice):
            return Columns({name: array[index] for name, array in self.arrays.items()})
        return {name: values(array[[index]])[0] for name, array in self.arrays.items()}

    def __iter__(self) -> Iterator[TableRow]:
        for chunk in self.chunks():
            for line in zip(*map(values, chunk.arrays.values()), strict=True):
                yield dict(zip(self.arrays, line, strict=True))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    __hash__ = None  # type: ignore[assignment]

    def chunks(self) -> Iterator["Columns"]:
        """All rows, a bounded number at a time."""
        return (self[first : first + _CHUNK] for first in range(0, len(self), _CHUNK))


def values(array: NDArray[Any]) -> list[Any]:
    """One column's cells as Python's own values."""
    if array.dtype.kind == "f":
        array = np.where(np.isnan(array), None, array)  # type: ignore[call-overload]
    cells: list[Any] = array.tolist()
    return cells


def counts_in(rows: Sequence[TableRow], column: str) -> NDArray[np.int64]:
    """A column of whole numbers, however its table is held."""
    if isinstance(rows, Columns):
        return rows.arrays[column]
    return np.array([row[column] for row in rows], np.int64)
