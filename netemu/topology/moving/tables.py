"""Tables with a column of times: traces of links, lists of contacts, and positions of radios.

Time counts from the earliest row. The last rows hold for as long as those before them did, and
then the table begins again.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from netemu.errors import InputError
from netemu.network.model import LINK_SETTINGS
from netemu.tables.table import Table
from netemu.topology.columns import IGNORE, Columns, stated_roles
from netemu.topology.files.ends import headed_ends
from netemu.topology.graph import check_size, some
from netemu.topology.listing import EdgeValue, unused_note
from netemu.topology.moving.cells import Column, Times, number_names
from netemu.topology.moving.headings import role_of, time_unit
from netemu.topology.moving.history import Cells, History
from netemu.topology.moving.radios import Track, check_radios, history_of_tracks
from netemu.topology.quantities import QUANTITIES, Heading, is_quantity, quantity_of, unit_in
from netemu.units import MILLISECOND, SECOND, format_duration
from netemu.vectors import Indices, Vector

# In emulated time: three iterations at the default pace, so that no compression loses a contact.
_BRIEFEST_CONTACT = 3 * MILLISECOND
# A cell or a heading that tells of a link's end, which only a column `up` can give.
_ENDED = re.compile(r"down|off|false|(remove|delete|disconnect|close)(e?d)?", re.IGNORECASE)
_END_TIME = re.compile(r"(t|time)?[ _]?(end|stop|until|finish)[ _]?(time|date)?", re.IGNORECASE)


@dataclass(frozen=True)
class Reading:
    """The settings of [topology] that say how to read such a table."""

    columns: Columns | None = None
    edge_value: EdgeValue | None = None
    min_delivery: float | None = None
    range: float | None = None
    time_scale: float = 1.0
    two_way: bool = False


class TimedTable:
    """A table whose columns are known by their roles. `bare` are the other columns of numbers."""

    def __init__(self, table: Table, columns: Columns | None = None) -> None:
        if table.cells.empty:
            raise InputError(f"{table.name} has no rows below its header")
        self.name = table.name
        self.places: dict[str, int] = {}
        self.units: dict[str, str] = {}
        self.bare: dict[str, int] = {}
        self._unread: list[int] = []
        self._table = table
        stated = stated_roles(table.name, table.header, columns)
        for place, role in stated.items():
            self._assign(place, role)
        ends = headed_ends(table.header)
        named_ends = {ends.sender: "source", ends.receiver: "target"} if ends else {}
        taken = set(self.places)
        for place, heading in enumerate(table.header):
            if place not in stated:
                self._assign(place, named_ends.get(place, heading), taken)

    def __contains__(self, role: str) -> bool:
        return role in self.places

    def __getitem__(self, role: str) -> Column:
        if role not in self.places:
            raise InputError(f"{self.name} needs a column headed {role}")
        return Column(self._table, self.places[role], role)

    def times(self) -> Times:
        """Each row's."""
        return self["time"].times(self.units.get("time", "s"))

    def give_meaning(self, quantity: str) -> None:
        """To its one column of bare numbers."""
        if len(self.bare) != 1:
            raise InputError(
                f"{self.name} is a trace, with {len(self.bare)} columns of bare numbers for "
                f'topology.edge_value; say what they are, as in topology.columns={{time="latency"}}'
            )
        _, place = self.bare.popitem()
        self._assign(place, f"{quantity} {unit_in(self._table.header[place])}")

    def heading_of_ends(self) -> str | None:
        """That of a column with no role which seems to say when links go down."""
        for place in self._unread:
            heading, cells = self._table.header[place], self._table.cells[place].dropna().unique()
            if _END_TIME.fullmatch(heading) or any(map(_ENDED.fullmatch, cells)):
                return heading or str(place + 1)
        return None

    def _assign(self, place: int, text: str, taken: Collection[str] = ()) -> None:
        heading = quantity_of(text)
        role = heading.quantity if heading else role_of(text)
        if text in ("source", "target"):
            role = text
        if text == IGNORE:
            return
        if role is None or role in taken:
            self._unread.append(place)
            cells = self._table.cells[place].dropna()
            if len(cells) and is_quantity(cells.iloc[0]):
                self.bare[f"column {self._table.header[place] or place + 1!r}"] = place
            return
        if role in self.places or {role, *self.places} >= {"loss", "delivery"}:
            raise InputError(
                f"{self.name} has two columns for the {role}; keep one, or give the other the "
                "role ignore in topology.columns"
            )
        self.places[role] = place
        if heading:
            self.units[role] = heading.unit
        elif role == "time":
            self.units[role] = time_unit(text, f"time {unit_in(self._table.header[place])}")


def history_of_table(table: Table, reading: Reading) -> History:
    """Raise InputError, with the line, for a cell that cannot be read."""
    timed = TimedTable(table, reading.columns)
    if reading.edge_value not in (None, "ignore"):
        timed.give_meaning(str(reading.edge_value))
    if "mix" in timed:
        raise InputError(f"{table.name}: a link's mix cannot change over time; leave it out")
    if reading.min_delivery and "loss" not in timed and "delivery" not in timed:
        raise InputError(f"{table.name} gives no loss or delivery; leave out topology.min_delivery")
    if "source" in timed and "target" in timed:
        history = _of_links(timed, reading)
    elif "x" in timed and "y" in timed:
        history = _of_positions(timed, reading.range)
    else:
        raise InputError(
            f"{table.name} has times, so it needs the columns source and target, or node, x and y; "
            "head them so, or say which they are with topology.columns"
        )
    if timed.bare and reading.edge_value != "ignore":
        return replace(history, notes=(*history.notes, unused_note(some(list(timed.bare)))))
    return history


def _of_links(timed: TimedTable, reading: Reading) -> History:
    if reading.range is not None:
        raise InputError(f"{timed.name} lists links, and no positions; leave out topology.range")
    sources, targets = timed["source"], timed["target"]
    names, numbers = number_names(sources, targets)
    check_size(timed.name, len(names))
    times = timed.times().since_first
    ends = sources.numbered(numbers), targets.numbered(numbers)
    history = History(timed.name, names, _period(times), times, *ends, np.ones(len(times), bool))
    ends_heading = None if "up" in timed else timed.heading_of_ends()
    if ends_heading and reading.edge_value != "ignore":
        raise InputError(
            f"{timed.name}: column {ends_heading!r} seems to say when links go down; give each "
            "change a row, with 1 or 0 in a column headed up, or set topology.edge_value=ignore"
        )
    if reading.two_way and "up" in timed:
        _refuse_swapped_ends(history, timed["up"])
    if any(role in timed for role in ("up", "delivery", *LINK_SETTINGS)):
        return _with_values(history, timed, reading.min_delivery or 0)
    if timed.bare and reading.edge_value != "ignore":
        raise InputError(
            f"{timed.name}: the numbers in {some(list(timed.bare))} could mean several things; "
            "head them up, latency, loss or the like, or set topology.edge_value=ignore"
        )
    return _as_contacts(history, reading.time_scale)


def _refuse_swapped_ends(history: History, column: Column) -> None:
    """A two-way link is up while either direction is, so b,a,0 would not end what a,b,1 began."""
    order = np.argsort(history.times, kind="stable")
    size, up = len(history.names), column.truths()
    links, places = np.unique(
        (history.senders * size + history.receivers)[order], return_index=True
    )
    first_rows = dict(zip(links.tolist(), order[places].tolist(), strict=True))
    for link, row in first_rows.items():
        sender, receiver = divmod(link, size)
        reverse = first_rows.get(receiver * size + sender, row)
        if up[reverse] and not up[row] and history.times[reverse] < history.times[row]:
            column.refuse_row(
                row,
                "this ends a link that only its reverse has begun, so topology.two_way would keep "
                "it up; name each pair's ends in one order",
            )


def _with_values(history: History, timed: TimedTable, min_delivery: float) -> History:
    """A link that would deliver nothing, or no more than `min_delivery`, is down."""
    up = timed["up"].truths() if "up" in timed else history.up
    numbers = {
        quantity: timed[quantity].quantities(Heading(quantity, timed.units[quantity]))
        for quantity in QUANTITIES
        if quantity in timed
    }
    if "delivery" in numbers:
        delivery = numbers.pop("delivery")
        up, numbers["loss"] = up & ~(delivery <= min_delivery), 1 - delivery
    elif "loss" in numbers:
        up = up & ~(numbers["loss"] >= 1 - min_delivery)
    if "bandwidth" in numbers:
        up = up & (numbers["bandwidth"] != 0)
    settings = {key: _as_cells(values, LINK_SETTINGS[key].type) for key, values in numbers.items()}
    for key in LINK_SETTINGS:
        if key in timed and key not in settings:
            settings[key] = timed[key].settings()
    return replace(history, up=up, settings=settings)


def _as_cells(values: Vector, kind: type) -> Cells:
    blank = np.isnan(values)
    if kind is int:
        values = np.round(np.where(blank, 0, values)).astype(np.int64)
    cells = values.astype(object)
    cells[blank] = None
    return cells


def _as_contacts(history: History, time_scale: float) -> History:
    """Each row joins its two agents both ways for one slot: the least gap between two times."""
    slot = int(_gaps(history.times).min())
    length = max(slot, round(_BRIEFEST_CONTACT * time_scale))
    senders = np.append(history.senders, history.receivers)
    receivers = np.append(history.receivers, history.senders)
    starts = np.tile(history.times, 2)
    order = np.lexsort((starts, senders, receivers))
    senders, receivers, starts = senders[order], receivers[order], starts[order]
    # A contact that begins before the last of its link has ended only prolongs that one.
    prolongs = (np.diff(senders) == 0) & (np.diff(receivers) == 0) & (np.diff(starts) <= length)
    firsts, lasts = (
        np.flatnonzero(np.append(True, ~prolongs)),
        np.flatnonzero(np.append(~prolongs, True)),
    )
    return replace(
        history,
        period=int(starts.max()) + length,
        times=np.append(starts[firsts], starts[lasts] + length),
        senders=np.tile(senders[firsts], 2),
        receivers=np.tile(receivers[firsts], 2),
        up=np.repeat([True, False], len(firsts)),
        notes=(f"took each row for a two-way contact that lasts {format_duration(length)}",),
    )


def _of_positions(timed: TimedTable, usual_range: float | None) -> History:
    if ("range" in timed) == (usual_range is not None):
        raise InputError(
            f"{timed.name} has positions, so it needs how far a radio reaches, in their unit: "
            "give either topology.range or a column range"
        )
    nodes = timed["node"]
    names, numbers = number_names(nodes)
    check_radios(timed.name, len(names))
    times, radios = timed.times().since_first, nodes.numbered(numbers)
    places = np.array([timed[axis].numbers() for axis in "xyz" if axis in timed])
    ranges = timed["range"].numbers(0) if "range" in timed else np.full(len(times), usual_range)
    order = np.lexsort((times, radios))
    tracks = [
        Track(times[rows], places[:, rows], ranges[rows])
        for rows in np.split(order, np.flatnonzero(np.diff(radios[order])) + 1)
    ]
    return history_of_tracks(timed.name, names, tracks, _period(times))


def _gaps(times: Indices) -> Indices:
    """Between the distinct times. Where there is only one, any length would do."""
    gaps = np.diff(np.unique(times)).astype(np.int64)
    return gaps if len(gaps) else np.array([SECOND])


def _period(times: Indices) -> int:
    return int(times.max() + _gaps(times)[-1])
