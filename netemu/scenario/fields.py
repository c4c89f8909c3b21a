"""What the scenario's tables share: strict keys, and values with units."""

import re
from decimal import Decimal
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, PlainSerializer, model_validator

from netemu.errors import suggest
from netemu.units import format_duration, parse_duration, parse_rate, parse_share

_PAST_ANY_LIMIT = Decimal(10**30)
_GROUPED = re.compile(r"[1-9]\d{0,2}(,\d{3})+")


def parse_whole(value: Any) -> int:
    """A whole number, from 10000, 1e4 or "10,000"."""
    text = str(value).strip()
    if _GROUPED.fullmatch(text.replace(".", ",")) and "." in text:
        raise ValueError(f"the point in {text} could mean two things; write it like 10000 or 1e4")
    try:
        number = Decimal(text.replace(",", "") if _GROUPED.fullmatch(text) else text)
        if number.is_finite() and number == number.to_integral_value():
            return int(max(-_PAST_ANY_LIMIT, min(number, _PAST_ANY_LIMIT)))
    except ArithmeticError:
        pass
    raise ValueError(f"{value!r:.60} is not a whole number such as 200 or 1e4")


Whole = Annotated[int, BeforeValidator(parse_whole)]
Duration = Annotated[int, BeforeValidator(parse_duration), PlainSerializer(format_duration)]
Share = Annotated[float, BeforeValidator(parse_share)]
Rate = Annotated[float, BeforeValidator(parse_rate), PlainSerializer(lambda r: f"{r!r}bit/s")]


def _parse_timeout(value: Any) -> int | str:
    if isinstance(value, str) and value.strip().lower() in ("auto", "never"):
        return value.strip().lower()
    try:
        nanoseconds = parse_duration(value)
    except ValueError as error:
        raise ValueError(f'{error}, or else "auto" or "never"') from None
    if not nanoseconds:
        raise ValueError('a timeout must be longer than nothing; for none, write "never"')
    return nanoseconds


Timeout = Annotated[
    int | Literal["auto", "never"],
    BeforeValidator(_parse_timeout),
    PlainSerializer(lambda t: t if isinstance(t, str) else format_duration(t)),
]


class Table(BaseModel):
    """One table of a scenario file. An unknown key is an error that names the nearest one."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        for key in values if cls.model_config["extra"] == "forbid" else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}; {suggest(str(key), cls.model_fields)}")
        return {k: v.item() if isinstance(v, np.generic) else v for k, v in values.items()}
