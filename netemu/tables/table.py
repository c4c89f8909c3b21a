"""A table, whatever it was read from."""

from dataclasses import dataclass
from typing import Any

MISSING = ("", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null")


@dataclass(frozen=True, eq=False)
class Table:
    """Rows of cells under a header.

    `cells` is a data frame whose columns count from 0. Its index has each row's line in the
    file, or its label in the user's data frame, and `counts` says which: "line" or "row".
    `header` has each column's heading, or "". With `unsure`, the first row may be a header.
    `nominal` has the headings of the columns that the file declares to be categories.
    """

    name: str
    cells: Any
    header: list[str]
    counts: str = "line"
    unsure: bool = False
    nominal: tuple[str, ...] = ()


def from_frame(name: str, frame: Any) -> Table:
    """A data frame's own cells, under its columns' names."""
    cells = frame.set_axis(range(frame.shape[1]), axis=1).set_axis(frame.index.to_flat_index())
    return Table(name, cells, list(map(str, frame.columns)), "row")


def text_columns(cells: Any) -> Any:
    """The columns of a data frame that hold something other than numbers."""
    return cells.select_dtypes(exclude=["number", "bool"])
