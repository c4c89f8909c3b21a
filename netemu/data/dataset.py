"""What every reader returns, and what it is told."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netemu import limits
from netemu.errors import InputError
from netemu.vectors import Rows

Labels = NDArray[Any]  # float64, or text


@dataclass(frozen=True)
class Reading:
    """How to read rows. These are the [problem] keys of the same names, but for the last three."""

    label: int | str | None = None
    ignore: Sequence[int | str] | None = None
    one_hot: bool = False
    missing: str = "refuse"
    header: bool | None = None
    decimal: str | None = None
    dimension: int | None = None
    labelled: bool = True  # whether the problem needs labels
    partial: bool = False  # whether the other agents' rows are out of sight
    columns: tuple[str, ...] = ()  # the names that a table must have, in the order to read them


@dataclass(frozen=True)
class Column:
    """A table's column of features. One with `categories` became a feature for each of them."""

    title: str
    position: int
    categories: list[str] | None = None


@dataclass(frozen=True)
class Encoding:
    """How a table of `count` columns, `headed` or not, became features."""

    features: list[Column]
    count: int
    headed: bool
    decimal: str | None = None  # the mark, if the user stated it


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows with finite features. The last `held_out` of them are test rows."""

    name: str
    features: Rows
    labels: Labels | None
    place: Callable[[int], str]  # where a row came from, for messages
    sizes: tuple[int, ...] | None = None  # consecutive blocks, one a file or an agent
    held_out: int = 0
    dropped: int = 0
    label_title: str = ""  # the name of a table's label column, if it has one
    encoding: Encoding | None = None  # of a table
    columns: tuple[str, ...] = ()  # the names of all a table's columns, if it has a header
    notes: tuple[str, ...] = ()  # on how the rows were read, for the summary

    @property
    def training_rows(self) -> int:
        """The number of rows before the test rows."""
        return int(self.features.shape[0]) - self.held_out


def check_size(name: str, rows: int, columns: int, values: int | None = None) -> None:
    """Refuse data that is too large. `values` counts those that sparse data stores."""
    if columns > limits.DIMENSIONS:
        raise InputError(
            f"{name} has {columns:,} columns, past the limit of {limits.DIMENSIONS:,}; use fewer"
        )
    if (rows * columns if values is None else values) > limits.DATA_VALUES:
        raise InputError(
            f"{name} has {rows:,} × {columns:,} values, past the limit of "
            f"{limits.DATA_VALUES:,}; use fewer rows or columns"
        )


def joined(name: str, blocks: Sequence[Dataset]) -> Dataset:
    """The blocks' rows, one after another."""
    first = blocks[0]
    for block in blocks:
        if block.features.shape[1] != first.features.shape[1]:
            raise InputError(
                f"{block.name} has {block.features.shape[1]} features and {first.name} has "
                f"{first.features.shape[1]}; give them the same columns"
            )
    sizes = tuple(block.features.shape[0] for block in blocks)
    if len(blocks) == 1:
        return replace(first, name=name, sizes=sizes)
    starts = np.cumsum((0, *sizes))
    places = [block.place for block in blocks]

    def place(row: int) -> str:
        k = int(np.searchsorted(starts, row, side="right")) - 1
        return places[k](row - int(starts[k]))

    labels = [block.labels for block in blocks if block.labels is not None]
    if len({part.dtype.kind for part in labels}) > 1:
        raise InputError(f"some of {name} has numbers for labels and some has text; use one kind")
    return Dataset(
        name,
        _stacked([block.features for block in blocks]),
        np.concatenate(labels) if len(labels) == len(blocks) else None,
        place,
        sizes,
        dropped=sum(block.dropped for block in blocks),
        label_title=first.label_title,
        encoding=first.encoding,
        columns=first.columns,
        notes=tuple(dict.fromkeys(note for block in blocks for note in block.notes)),
    )


def with_test(data: Dataset, test: Dataset) -> Dataset:
    """The data with `test` as its held-out rows."""
    if data.held_out:
        raise InputError(f"{data.name} has test rows of its own; leave out problem.test")
    if data.labels is not None and test.labels is None:
        raise InputError(f"{test.name} has no labels; give the test rows' labels too")
    both = joined(data.name, [data, test])
    return replace(both, sizes=data.sizes, held_out=test.features.shape[0])


def _stacked(matrices: list[Rows]) -> Rows:
    if all(isinstance(matrix, np.ndarray) for matrix in matrices):
        return np.concatenate(matrices)
    from scipy import sparse

    return sparse.vstack([sparse.csr_array(matrix) for matrix in matrices], format="csr")
