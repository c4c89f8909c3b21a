"""Declaring a setting: its type, how it is read and written, and its bounds, in one annotation.

Agents' processes import the classes that are declared this way, so nothing here uses pydantic.
`scenario.fields.table_of` turns the declarations into a table that checks a user's values.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple, get_args, get_origin

from netemu.units import format_duration, parse_duration, parse_rate, parse_share

# A text that begins with a number is meant for a rate, unless it has a file's ending or a folder.
_MEANT_FOR_A_RATE = re.compile(r"\s*([-+]?\.?\d(?!.*\.[A-Za-z]\w*$)[^/]*(/s?|/sec)?\s*)?")


class FileName(str):
    """The value of a setting that is kept in a file. The plan reads it."""

    __slots__ = ()


@dataclass(frozen=True)
class Rule:
    """What a setting accepts, as in `Annotated[float, Rule(least=1)]`.

    `parse` reads what a user wrote or raises ValueError, and `write` gives text that it reads back.
    """

    parse: Callable[[Any], Any] | None = None
    write: Callable[[Any], str] | None = None
    least: float | None = None
    most: float | None = None


class Setting(NamedTuple):
    """An annotation, taken apart. An `optional` setting may also be None."""

    type: Any
    rule: Rule
    optional: bool = False

    @classmethod
    def of(cls, annotation: Any) -> "Setting":
        """The setting declared as `T`, `Annotated[T, Rule(...)]`, or either of these `| None`."""
        optional = type(None) in get_args(annotation)
        if optional:
            annotation, _ = get_args(annotation)
        if get_origin(annotation) is Annotated:
            value_type, rule = get_args(annotation)
            return cls(value_type, rule, optional)
        return cls(annotation, Rule(), optional)

    def written(self, value: Any) -> Any:
        """The value as a scenario file has it."""
        return self.rule.write(value) if self.rule.write else value


def _parse_loss(value: object) -> float:
    share = parse_share(value)
    if share == 1:
        raise ValueError('a link that delivers nothing is no link; use a "cut" fault instead')
    return share


def _parse_rate_or_file(value: Any) -> float | FileName:
    if hasattr(value, "__fspath__"):
        return FileName(value.__fspath__())
    if isinstance(value, str) and not _MEANT_FOR_A_RATE.fullmatch(value):
        return FileName(value)
    return parse_rate(value)


def _format_rate(rate: float | FileName) -> str:
    return str(rate) if isinstance(rate, FileName) else f"{float(rate)!r}bit/s"


Nanoseconds = Annotated[int, Rule(parse_duration, format_duration)]
BitsASecond = Annotated[float, Rule(_parse_rate_or_file, _format_rate)]
Probability = Annotated[float, Rule(parse_share)]
Loss = Annotated[float, Rule(_parse_loss)]
Count = Annotated[int, Rule(least=1)]
