"""Whole columns of a table that has a time in each row. Each distinct cell is read once."""

import math
import re
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, NoReturn, get_args

import numpy as np
import pandas as pd

from netemu.errors import InputError
from netemu.network.model import LINK_SETTINGS
from netemu.tables.numbers import decimal_mark, respelled
from netemu.tables.table import Table
from netemu.topology.assemble import in_order
from netemu.topology.files.edge_table import whole_names
from netemu.topology.moving.history import Cells, Flags
from netemu.topology.quantities import QUANTITIES, Heading, is_blank, parse_value
from netemu.units import NEVER, SECOND
from netemu.vectors import Indices, Vector

_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_CLOCK = re.compile(r"(\d+ days? )?\d+:\d\d:\d\d")
_NAMES = ("source", "target", "node")
_MARKED = re.compile(r"[,\xa0\u202f'’]\d|^\d{1,3} \d{3}", re.MULTILINE)  # thousands or decimals
_EARLIEST_UNIX_TIME = 1e8  # under a heading of dates, less is some program's count of days
_LATEST_UNIX_TIME = 1e11  # seconds, in the year 5138; more is a count of some smaller unit
_LONGEST_LEAD = pd.Timedelta(hours=1)  # a clock that begins below it shows the time elapsed
_HALF_A_DAY = 12 * 3600 * SECOND
_TRUTHS = dict.fromkeys(("1", "1.0", "true", "yes", "up", "on"), True)
_TRUTHS |= dict.fromkeys(("0", "0.0", "false", "no", "down", "off"), False)


class Times(NamedTuple):
    """Nanoseconds after the earliest row, which is itself `first` after 0. A date has no 0."""

    since_first: Indices
    first: int


class Column:
    """One column of a table of text. Whatever is wrong with a cell is refused, with its line."""

    def __init__(self, table: Table, place: int, role: str) -> None:
        self._table = table
        self._role = role
        cells = table.cells[place]
        if role not in _NAMES and _MARKED.search("\n".join(cells.dropna().unique())):
            mark = decimal_mark(table.name, table.cells[[place]], "write one of those")
            cells = respelled(table.name, cells, mark)
        self._heading = table.header[place]
        codes, distinct = pd.factorize(cells.fillna(""))
        self._codes: Indices = codes
        self._distinct: list[str] = distinct.tolist()

    def times(self, unit: str) -> Times:
        """Numbers in this unit, times with their own, times of day, or dates."""
        if _DATE.match(self._distinct[0]):
            dates = pd.to_datetime(self._distinct, format="ISO8601", utc=True, errors="coerce")
            return self._stamps(dates, "is not a date such as 2024-01-31 13:45:00")
        if _CLOCK.match(self._distinct[0]):
            clock = [cell if _CLOCK.match(cell) else "" for cell in self._distinct]
            spans = pd.to_timedelta(clock, errors="coerce")
            times = self._stamps(spans, "is not like 13:45:00")
            self._refuse_midnight(times.since_first)
            if spans.min() < _LONGEST_LEAD:
                return times._replace(first=spans.min().value)
            return times
        scale = parse_value("latency", "1", unit)
        numbers = self._numbers(lambda cell: _time(cell, unit) / scale)
        if "date" in self._heading.lower():
            self._require(numbers >= _EARLIEST_UNIX_TIME, "is not a date such as 2024-01-31")
        if unit == "s":
            complaint = "is too large for seconds; put its unit in the heading, as in time_ms"
            self._require(numbers < _LATEST_UNIX_TIME, complaint)
        since_first = (numbers - numbers.min()) * scale
        self._require(since_first < NEVER // 2, "is over 70 years on; put its unit in the heading")
        first = round(min(numbers.min() * scale, NEVER))
        return Times(np.round(since_first).astype(np.int64)[self._codes], first)

    def numbers(self, least: float = -math.inf) -> Vector:
        """Plain numbers, none of them blank."""
        numbers = self._numbers(_plain_number)
        self._require(numbers >= least, f"is below {least:g}")
        return numbers.take(self._codes)

    def truths(self) -> Flags:
        """1 or 0, or a word such as true."""
        truths = [_TRUTHS.get(cell.lower()) for cell in self._distinct]
        self._require(np.array([truth is not None for truth in truths]), "is neither 1 nor 0")
        return np.array(truths, bool)[self._codes]

    def quantities(self, heading: Heading) -> Vector:
        """In netemu's units, and NaN where blank."""
        quantity, unit = heading
        try:
            scale = parse_value(quantity, "1", unit)
        except ValueError:
            scale = math.nan  # each cell needs its own unit
        most = 1 if quantity in ("loss", "delivery") else NEVER // 2

        def read(cell: str) -> float:
            return math.nan if is_blank(cell) else parse_value(quantity, cell, unit)

        values: Vector = np.array(list(map(_float_or_nan, self._distinct))) * scale
        self._read_others(values, ~((values >= 0) & (values <= most)), read)
        return values[self._codes]

    def settings(self) -> Cells:
        """Of a link setting that is none of `QUANTITIES`, and None where blank."""
        assert self._role not in QUANTITIES
        values = np.full(len(self._distinct), None, object)
        self._read_others(values, np.ones(len(values), bool), partial(_setting, self._role))
        return values[self._codes]

    def refuse_row(self, row: int, complaint: str) -> NoReturn:
        """Raise InputError with the line of the row at this position."""
        table = self._table
        raise InputError(f"{table.name}, {table.counts} {table.cells.index[row]}: {complaint}")

    def names(self) -> list[str]:
        """Its distinct names."""
        self._require(np.array(list(map(bool, self._distinct))), "is missing")
        return self._distinct

    def numbered(self, number_of: dict[str, int]) -> Indices:
        """The number of each row's name."""
        self._require(np.array([name in number_of for name in self.names()]), "is no agent")
        return np.array([number_of[name] for name in self._distinct], np.int64).take(self._codes)

    def _numbers(self, read: Callable[[str], float]) -> Vector:
        numbers = np.array(list(map(_float_or_nan, self._distinct)))
        self._read_others(numbers, ~np.isfinite(numbers), read)
        return numbers

    def _read_others(self, values: Any, unread: Flags, read: Callable[[str], Any]) -> None:
        for code in np.flatnonzero(unread).tolist():
            try:
                values[code] = read(self._distinct[code])
            except ValueError as error:
                raise InputError(f"{self._place(code)}: {self._role} {error}") from None

    def _stamps(self, stamps: Any, complaint: str) -> Times:
        self._require(np.asarray(stamps.notna()), complaint)
        seconds = np.asarray((stamps - stamps.min()).total_seconds())
        self._require(seconds < NEVER // 2 / 1e9, "is over 70 years after the first")
        since_first = (stamps - stamps.min()).as_unit("ns").asi8
        return Times(since_first[self._codes], 0)

    def _refuse_midnight(self, times: Indices) -> None:
        """Rows may be in any order, but a fall across a lull of half a day is a new day."""
        distinct = np.unique(times)
        lulls = np.flatnonzero(np.diff(distinct) > _HALF_A_DAY)
        if not len(lulls) or distinct[-1] >= 2 * _HALF_A_DAY:
            return
        early = times <= distinct[lulls[0]]
        if not early[0]:
            code = int(self._codes[np.argmax(early)])
            raise InputError(
                f"{self._place(code)}: time {self._distinct[code]!r} seems to be on the next day; "
                "write dates as in 2024-01-31 13:45:00, or sort the rows if it is not"
            )

    def _require(self, good: Flags, complaint: str) -> None:
        if not good.all():
            code = int(np.argmin(good))
            cell = self._distinct[code]
            what = f"{cell[:60]!r} {complaint}" if cell else "is missing"
            raise InputError(f"{self._place(code)}: {self._role} {what}")

    def _place(self, code: int) -> str:
        table = self._table
        return f"{table.name}, {table.counts} {table.cells.index[np.argmax(self._codes == code)]}"


def number_names(*columns: Column) -> tuple[list[str], dict[str, int]]:
    """The names in these columns in order, and the number of each as it is written."""
    written = sorted({name for column in columns for name in column.names()})
    (meant,) = whole_names(pd.Series(written, dtype=object))
    names = sorted(set(meant), key=in_order)
    numbers = {name: i for i, name in enumerate(names)}
    return names, {cell: numbers[name] for cell, name in zip(written, meant, strict=True)}


def _float_or_nan(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return math.nan


def _time(cell: str, unit: str) -> float:
    if not cell:
        raise ValueError("is missing")
    if re.search(r"\d[/:.-]\d+[/:.-]\d", cell):
        raise ValueError(f"{cell!r} is not a number; write dates as in 2024-01-31 13:45:00")
    return parse_value("latency", cell, unit)


def _plain_number(cell: str) -> float:
    if not cell:
        raise ValueError("is missing")
    sign = -1 if cell[0] in "-−" else 1
    return sign * parse_value("mix", cell.lstrip("-−"))


def _setting(key: str, cell: str) -> Any:
    if is_blank(cell):
        return None
    setting = LINK_SETTINGS[key]
    if setting.rule.parse:
        return setting.rule.parse(cell.replace(",", "."))
    choices = get_args(setting.type)
    if choices:
        if cell not in choices:
            raise ValueError(f"{cell!r} is none of {', '.join(choices)}")
        return cell
    number = _plain_number(cell)
    if number < (setting.rule.least or 0) or setting.type(number) != number:
        raise ValueError(f"{cell} is too small, or not a whole number")
    return setting.type(number)
