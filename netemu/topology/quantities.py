"""What a column or attribute is called, and the value that a cell of it stands for.

A quantity is something that a graph's file may say of a link. `QUANTITIES` has each one's
spellings, units and default unit, which are freer than a scenario's.
"""

import math
import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from netemu.errors import InputError
from netemu.units import (
    MILLISECOND,
    RATE_UNITS,
    TIME_UNITS,
    parse_duration,
    parse_rate,
    parse_share,
)


class Quantity(NamedTuple):
    """`names` and `units` are patterns for a heading. `read` takes a number and a unit, or ""."""

    names: str
    units: str
    read: Callable[[float, str], float]


class Heading(NamedTuple):
    """What a column holds: a key of `QUANTITIES`, and its unit, which is empty if none is named."""

    quantity: str
    unit: str = ""


_PLAIN_MILLISECONDS = 1e6  # below it, whole nanoseconds are exact without decimal arithmetic


def _time(number: float, unit: str) -> float:
    if not unit and number < _PLAIN_MILLISECONDS and round(number, 6) == number:
        return round(number * MILLISECOND)
    return parse_duration(f"{number!r}{unit or 'ms'}")


def _share(number: float, unit: str) -> float:
    return parse_share(f"{number!r}{unit}")


def _rate(number: float, unit: str) -> float:
    if not unit:
        raise ValueError(
            f'{number:.15g} has no unit; write "{number:.15g}Mbit/s", call the column '
            "bandwidth_mbps, or set topology.edge_value=ignore"
        )
    return parse_rate(f"{number!r}{unit}")


def _weight(number: float, unit: str) -> float:
    if unit not in ("", "%"):
        raise ValueError(f"{number:.15g}{unit} is not a plain number")
    return number / 100 if unit else number


# In a heading, min is more often a minimum than minutes, and m and h could be anything.
_TIME_UNITS = "|".join(unit for unit in TIME_UNITS if unit not in ("min", "m", "h"))
_OTHER_UNITS = (
    "km|kilomet(?:er|re)s?|met(?:er|re)s?|miles?|hops|slots|ticks|cycles|days?|ps|picoseconds?"
    "|dbm?|ppm|permille|‰|[kmg]i?b|bytes|pps|[kmg]?hz|cs|centiseconds?|jiffies|tenths|hundredths"
    "|(?:m|milli|mikro)?sek(?:unden)?|(?:milli|micro|mili)?(?:secondes|segundos)"
)
_BRACKETS = re.compile(r"[(\[]([^()\[\]]+)[)\]]")
_FACTOR = re.compile(r"(?i)(?<![\w.-])[x×]?\d+(?!\d|th|st|nd|rd|\s*(?:-|–|\.\.|to)\s*1)")
# What brackets may hold that is no unit: which statistic it is, or that a share is from 0 to 1.
_REMARK = re.compile(
    r"(?i)(?:avg|average|mean|median|max|minimum|maximum|p\d+|rtt|one.way|round.trip|measured|raw"
    r"|estimated|up|down|from|to|fraction|share|ratio|probability|normali[sz]ed"
    r"|0\s*(?:-|–|\.\.|to|,)\s*1|[\s,./\\])+"
)
_PER_SECOND = re.compile(
    r"(?i)(?:[ _.]per[ _.]|(?<=bit|.ib|.[kmg]b)[_.])s(?:ec(?:ond)?)?(?![^\W_])"
)
_SHARE_UNITS = "%|pct|percent"
_OF_A_SHARE = "(?:_?(?:rate|ratio|probability|prob))?"

QUANTITIES = {
    "latency": Quantity("latency|delay", _TIME_UNITS, _time),
    "jitter": Quantity("jitter", _TIME_UNITS, _time),
    "loss": Quantity(f"(?:packet_?)?loss{_OF_A_SHARE}", _SHARE_UNITS, _share),
    "delivery": Quantity(f"(?:packet_?)?delivery{_OF_A_SHARE}|pdr|prr", _SHARE_UNITS, _share),
    "bandwidth": Quantity("bandwidth|bw", RATE_UNITS, _rate),
    "mix": Quantity("mix", "", _weight),
}

_ROLES_WITH_UNITS = {
    "latency": "latency_us",
    "jitter": "jitter_us",
    "loss": "loss_pct",
    "delivery": "delivery_pct",
    "bandwidth": "bandwidth_kbps",
}

_BLANKS = {"", "-", "–", "—", "na", "n/a", "#n/a", "nan", "none", "null", "<na>", "nat", "?"}
# With a decimal point or a decimal comma, and perhaps as a fraction such as 2/3.
_NUMBER = re.compile(
    r"(?P<digits>[-+]?(?:[1-9]\d{0,2}(?:,\d{3})+\.\d*|\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?)(?:/(?P<divisor>[1-9]\d*))?"
)
_NUMBER_AND_UNIT = re.compile(rf"{_NUMBER.pattern}\s*(?P<unit>%|[A-Za-zµμ/]*)")
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")  # or a decimal comma: there is no telling


@lru_cache(maxsize=1024)
def quantity_of(column: str) -> Heading | None:
    """What a name such as "Latency (ms)" says that its column holds, if anything."""
    if column.endswith(".."):
        return None  # R has put dots in place of a unit such as (%)
    words = re.sub(r"[\s_.()\[\]-]+", "_", _PER_SECOND.sub("/s", column)).strip("_")
    for key, quantity in QUANTITIES.items():
        pattern = rf"(?:{quantity.names})_?(?:in_)?(?P<unit>{quantity.units})?"
        match = re.fullmatch(pattern, words, re.IGNORECASE)
        if match:
            unit = (match["unit"] or "").replace("BPS", "bps")
            if unit and quantity.units == _SHARE_UNITS:
                unit = "%"
            return Heading(key, unit)
    return None


def unit_in(heading: str) -> str:
    """The unit anywhere in a heading such as "avg_rtt_us", or "". Several are joined by "or".

    What only may be a unit, such as "(10 us)" or an unknown word in brackets, is given as it
    stands, so that `check_unit` refuses it.
    """
    bracketed = [text for text in _BRACKETS.findall(heading) if not _REMARK.fullmatch(text)]
    for text in bracketed:
        if _FACTOR.search(text):
            return f"({text})"
    unknown = [f"({text})" for text in bracketed] + re.findall(r"\.{2,}$", heading)
    return _known_units(heading) or next(iter(unknown), "")


def _known_units(heading: str) -> str:
    spaced = re.sub(r"(?<=[a-z]{3})(?=[A-Z])|(?=[%‰])", " ", _PER_SECOND.sub("/s", heading))
    words = re.findall(r"[^\W_]+(?:['’]s|/s(?:ec)?\b)?|[%‰]", spaced)
    known = f"{_TIME_UNITS}|{_SHARE_UNITS}|{RATE_UNITS}|{_OTHER_UNITS}"
    units = [word for word in words if re.fullmatch(known, word, re.IGNORECASE)]
    units += re.findall(r"(?<=[(\[])(?:min|m|h)(?=[)\]])", heading)
    units += re.findall(r"(?i)(?:^|[\W_])(?:rtt|owd|ping|time|delay|latency)([mun]s)$", heading)
    if len(words) > 1 and words[0].lower() in ("us", "s"):
        units.append("none")  # as in "US latency"
    spelt = ("%" if re.fullmatch(_SHARE_UNITS, unit.lower()) else unit for unit in units)
    return " or ".join(dict.fromkeys(unit.replace("BPS", "bps") for unit in spelt))


def time_unit_in(prose: str) -> str:
    """The unit in a title such as "Delays in seconds" or "Round trips (us)", or ""."""
    delay = r"(?i:latenc|delay|rtt)[a-z]*[ _]+(?:are )?(?:in )?"
    match = re.search(rf"(?:{delay}|[(\[](?:in )?(?=\w+[)\]]))(?P<unit>{_TIME_UNITS})\b", prose)
    is_plural = match and re.search(r"[a-z]\(s$", prose[: match.end()])  # as in "node(s)"
    return match["unit"] if match and not is_plural else ""


def check_unit(place: str, quantity: str, unit: str) -> None:
    """Refuse a heading's unit in which the quantity cannot be."""
    try:
        QUANTITIES[quantity].read(1.0, unit)
    except ValueError:
        role = _ROLES_WITH_UNITS.get(quantity)
        other_way = f", or state their true unit in topology.columns, with a role such as {role}"
        raise InputError(
            f"{place} has the unit {unit}, which is not one of {quantity}; convert the numbers "
            f"and correct the heading{other_way if role else ''}"
        ) from None


def is_blank(cell: object) -> bool:
    """Whether the cell is empty, or holds one of the usual marks for a missing value."""
    return str(cell).lower() in _BLANKS


def is_number(cell: object) -> bool:
    """Whether this is a number with no unit."""
    return _NUMBER.fullmatch(str(cell)) is not None


def is_quantity(cell: object) -> bool:
    """Whether this is a number, with a unit or without."""
    return _NUMBER_AND_UNIT.fullmatch(str(cell)) is not None


@lru_cache(maxsize=4096)
def _as_float(text: str) -> float:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return math.nan


def equals(cell: object, number: float) -> bool:
    """Whether the cell holds just this number."""
    return _as_float(str(cell)) == number


def parse_value(quantity: str, cell: object, unit: str = "") -> float:
    """A cell in netemu's units. Its own unit beats its column's, and times default to ms."""
    if hasattr(cell, "total_seconds"):
        cell = f"{cell.total_seconds()}s"
    return _parse_text(quantity, str(cell), unit)


@lru_cache(maxsize=2**16)
def _parse_text(quantity: str, cell: str, unit: str) -> float:
    number, own_unit = _split(cell)
    return QUANTITIES[quantity].read(number, own_unit or unit)


def _split(cell: str) -> tuple[float, str]:
    """A cell's number and its own unit."""
    match = _NUMBER_AND_UNIT.fullmatch(cell.strip())
    if not match:
        raise ValueError(f"{cell!r} is not a number; write one like 1234.5")
    if _THOUSANDS.fullmatch(match["digits"]):
        whole, part = match["digits"].split(",")
        raise ValueError(f"{cell} could be {whole}{part} or {whole}.{part}; write one of those")
    digits = match["digits"].replace(",", "" if "." in match["digits"] else ".")
    number = float(digits) / float(match["divisor"] or 1)
    if number < 0 or not math.isfinite(number):
        raise ValueError(f"{cell} is {'negative' if number < 0 else 'too large'}")
    return number, match["unit"]
