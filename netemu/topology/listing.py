"""A graph as its source lists it, before the settings say what its numbers mean."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from netemu.tables.table import Table

EdgeValue = Literal["latency", "loss", "delivery", "mix", "ignore"]


class Entry(NamedTuple):
    """One edge, its values as written under their columns' names, and its line if it has one."""

    sender: str
    receiver: str
    values: dict[str, object]
    line: int | None = None

    @property
    def is_loop(self) -> bool:
        """Whether the edge leads from a node to itself."""
        return self.sender == self.receiver

    @property
    def place(self) -> str:
        """Where the entry is, for an error message."""
        edge = f"edge {self.sender!r} → {self.receiver!r}"
        return f"line {self.line}, {edge}" if self.line else edge


@dataclass
class Listing:
    """A table with a column of times has no entries, and is left whole in `timed`.

    `bare` names the columns that hold numbers of no stated meaning.

    `nodes` need only list those on no edge. In a `matrix`, each entry's sender is its row.
    `units` has the unit that a bare column's heading gives, and `named` the other columns of
    values. `assumed` says which columns were taken for the ends, if that was open, and with
    `maybe_adjacency` the bare numbers could be more neighbours. `time_unit` is a title's.
    `read_as` names the format, or a table's columns of ends, for messages.
    """

    entries: list[Entry]
    nodes: list[str] = field(default_factory=list)
    bare: list[str] = field(default_factory=list)
    two_way: bool = False
    matrix: bool = False
    positions: dict[str, tuple[float, float]] = field(default_factory=dict)
    name: str | None = None
    units: dict[str, str] = field(default_factory=dict)
    named: list[str] = field(default_factory=list)
    assumed: str = ""
    read_as: str = ""
    maybe_adjacency: bool = False
    time_unit: str = ""
    notes: list[str] = field(default_factory=list)
    uplinks: dict[str, float] = field(default_factory=dict)
    downlinks: dict[str, float] = field(default_factory=dict)
    timed: Table | None = None


def unused_note(what: str) -> str:
    """The note on columns or attributes whose numbers set nothing."""
    return f"did not use {what}; topology.columns can say what they are"
