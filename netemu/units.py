"""Quantities as people write them. Inside netemu, time is a whole number of nanoseconds."""

import math
import re
from datetime import timedelta
from decimal import Decimal

MICROSECOND = 1_000
MILLISECOND = 1_000_000
SECOND = 1_000_000_000
NEVER = 2**62  # later than any time of a run

_TIME = {
    "h": 3600 * SECOND,
    "min": 60 * SECOND,
    "s": SECOND,
    "ms": MILLISECOND,
    "us": MICROSECOND,
    "ns": 1,
}
_TIME_WORDS = {
    "h": "hr hour",
    "min": "min minute",
    "s": "sec second",
    "ms": "msec milli millisec millisecond",
    "us": "usec µsec μsec micro microsec microsecond",
    "ns": "nsec nano nanosec nanosecond",
}
TIME_UNITS = (
    _TIME
    | {"µs": MICROSECOND, "μs": MICROSECOND, "m": _TIME["min"]}
    | {
        word + plural: _TIME[unit]
        for unit, words in _TIME_WORDS.items()
        for word in words.split()
        for plural in ("", "s")
    }
)
"""Nanoseconds in each spelling of a unit of time, among them tc's and Shadow's."""

_LONGEST = 10 * 365 * 24 * 3600 * SECOND  # sums of a few such times stay below NEVER
_PREFIXES = {"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12}
_PREFIXES |= {"ki": 2**10, "mi": 2**20, "gi": 2**30, "ti": 2**40}
_PREFIXES |= {"kilo": 1e3, "mega": 1e6, "giga": 1e9, "tera": 1e12}
_PREFIXES |= {"kibi": 2**10, "mebi": 2**20, "gibi": 2**30, "tebi": 2**40}
_PREFIX = f"(?i:{'|'.join(_PREFIXES)})"
_BITS = "(?i:bits?(?:/s(?:ec)?|ps)?)|bps|b/s"
_BYTES = "(?i:bytes?/s(?:ec)?)|B/s|Bps"
RATE_UNITS = f"{_PREFIX}(?:{_BITS}|{_BYTES})"
"""A pattern for the units of a rate."""

_QUANTITY = re.compile(
    r"\s*(?P<number>[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*(?P<unit>\S*)\s*"
)
_RATE_UNIT = re.compile(f"(?P<prefix>{_PREFIX})(?:{_BITS}|(?P<bytes>{_BYTES}))")


def _split(value: object, example: str) -> tuple[Decimal, str]:
    """The number and its unit. The number is a Decimal, so that "0.1s" is exactly 10⁸ ns."""
    match = _QUANTITY.fullmatch(str(value))
    if not match or not math.isfinite(float(match["number"])):
        raise ValueError(f"{value!r} is not a quantity such as {example}")
    if float(match["number"]) < 0:
        raise ValueError(f"{value} is negative")
    return Decimal(match["number"]), match["unit"]


def parse_duration(value: object) -> int:
    """Nanoseconds in "50ms", "1.5 s" or a timedelta. Only zero may go without a unit."""
    if isinstance(value, timedelta):
        value = f"{value.total_seconds()}s"
    number, unit = _split(value, '"50ms"')
    if not unit and number == 0:
        return 0
    if unit.lower() not in TIME_UNITS:
        raise ValueError(f'{value} needs a unit of time ({", ".join(_TIME)}), as in "{number:g}ms"')
    nanoseconds = number * TIME_UNITS[unit.lower()]
    if nanoseconds > _LONGEST:
        raise ValueError(f"{value} is past the limit of ten years")
    return round(nanoseconds)


def format_duration(nanoseconds: int) -> str:
    """The shortest text that `parse_duration` reads back exactly."""
    if nanoseconds == 0:
        return "0ms"
    unit = next(unit for unit, size in _TIME.items() if nanoseconds % size == 0)
    return f"{nanoseconds // _TIME[unit]}{unit}"


def parse_share(value: object) -> float:
    """A probability, from 0.1 or "10%"."""
    number, unit = _split(value, '0.1 or "10%"')
    share = number / 100 if unit == "%" else number
    if unit not in ("", "%") or share > 1:
        raise ValueError(f'{value} is not a share from 0 to 1; write it like 0.1 or "10%"')
    return float(share)


def parse_rate(value: object) -> float:
    """Bits a second in "10Mbit/s", "250 kbps" or "1MB/s"."""
    number, unit = _split(value, '"10Mbit/s"')
    match = _RATE_UNIT.fullmatch(unit)
    if not match or number == 0:
        raise ValueError(f'{value} is not a rate such as "10Mbit/s" or "1MB/s"')
    rate = float(number) * _PREFIXES[match["prefix"].lower()]
    return 8 * rate if match["bytes"] else rate
