"""What a column or attribute is called, and the value that a cell of it stands for."""

import math
import re
from functools import lru_cache

from netemu.units import parse_duration, parse_rate, parse_share

_NAMES = {
    "latency": "latency|delay",
    "jitter": "jitter",
    "loss": "(?:packet_?)?loss(?:_?(?:rate|ratio|probability|prob))?",
    "delivery": "(?:packet_?)?delivery(?:_?(?:rate|ratio|probability|prob))?|pdr|prr",
    "bandwidth": "bandwidth|bw",
    "mix": "mix",
}
_TIME_UNIT = "[mµμun]?s|sec"
_SHARE_UNIT = "%|pct|percent"
_UNITS = {
    "latency": _TIME_UNIT,
    "jitter": _TIME_UNIT,
    "loss": _SHARE_UNIT,
    "delivery": _SHARE_UNIT,
    "bandwidth": "(?:[kmg]i?)?(?:bit(?:/s)?|bps|b/s)",
    "mix": "",
}
_BLANKS = {"", "-", "–", "—", "na", "n/a", "#n/a", "nan", "none", "null", "<na>"}
_NUMBER = re.compile(r"([-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?)(?:/([1-9]\d*))?")
_LEADING_NUMBER = re.compile(rf"({_NUMBER.pattern})\s*(?P<unit>%|[A-Za-zµμ/]*)")
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")


@lru_cache(maxsize=1024)
def quantity_of(column: str) -> tuple[str, str] | None:
    """The quantity and the unit, which may be empty, in a name such as "Latency (ms)"."""
    words = re.sub(r"[\s_()\[\]-]+", "_", column).strip("_")
    for quantity, names in _NAMES.items():
        if match := re.fullmatch(rf"(?:{names})_?({_UNITS[quantity]})?", words, re.IGNORECASE):
            unit = (match[1] or "").replace("BPS", "bps")
            return quantity, "%" if unit and quantity in ("loss", "delivery") else unit
    return None


def is_blank(cell: object) -> bool:
    return str(cell).lower() in _BLANKS


def is_number(cell: object) -> bool:
    return _NUMBER.fullmatch(str(cell)) is not None


def is_quantity(cell: object) -> bool:
    """Whether this is a number, with a unit or without."""
    return _LEADING_NUMBER.fullmatch(str(cell)) is not None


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
    number, own_unit = _split(cell)
    unit = own_unit or unit
    if quantity in ("latency", "jitter"):
        return parse_duration(f"{number!r}{unit or 'ms'}")
    if quantity in ("loss", "delivery"):
        return parse_share(f"{number!r}{unit}")
    if quantity == "bandwidth":
        if not unit:
            raise ValueError(
                f'{cell} has no unit; write "{cell}Mbit/s", call the column bandwidth_mbps, '
                "or set topology.edge_value=ignore"
            )
        return parse_rate(f"{number!r}{unit}")
    if unit not in ("", "%"):
        raise ValueError(f"{cell} is not a plain number")
    return number / 100 if unit else number


def _split(cell: object) -> tuple[float, str]:
    if hasattr(cell, "total_seconds"):
        cell = f"{cell.total_seconds()}s"
    match = _LEADING_NUMBER.fullmatch(str(cell).strip())
    if not match:
        raise ValueError(f"{str(cell)!r} is not a number; write one like 1234.5")
    if _THOUSANDS.fullmatch(match[2]):
        whole, part = match[2].split(",")
        raise ValueError(f"{cell} could be {whole}{part} or {whole}.{part}; write one of those")
    number = float(match[2].replace(",", ".")) / float(match[3] or 1)
    if number < 0 or not math.isfinite(number):
        raise ValueError(f"{cell} is {'negative' if number < 0 else 'too large'}")
    return number, match["unit"]
