"""What the scenario's tables share: strict keys, and values with units."""

import re
from collections.abc import Collection, Iterable, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import numpy as np
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    create_model,
    model_validator,
)

from netemu.errors import suggest
from netemu.network.settings import FileName, Setting
from netemu.paths import user_path
from netemu.units import format_duration, parse_duration, parse_share

T = TypeVar("T", bound="Table")

# Numbers are clamped to this, since making an int of "1e999999999" would take for ever.
_PAST_ANY_LIMIT = Decimal(10**30)
_GROUPED = re.compile(r"[1-9]\d{0,2}(,\d{3})+")  # such as 10,000


def parse_whole(value: Any) -> int:
    """A whole number, from 10000, 1e4 or "10,000"."""
    text = str(value).strip()
    if _GROUPED.fullmatch(text.replace(".", ",")) and "." in text:
        raise ValueError(f"the point in {text} could mean two things; write it like 10000 or 1e4")
    if _GROUPED.fullmatch(text):
        text = text.replace(",", "")
    try:
        number = Decimal(text)
        if number.is_finite() and number == number.to_integral_value():
            return int(max(-_PAST_ANY_LIMIT, min(number, _PAST_ANY_LIMIT)))
    except ArithmeticError:
        pass
    raise ValueError(f"{value!r:.60} is not a whole number such as 200 or 1e4")


Whole = Annotated[int, BeforeValidator(parse_whole)]
Duration = Annotated[int, BeforeValidator(parse_duration), PlainSerializer(format_duration)]
Share = Annotated[float, BeforeValidator(parse_share)]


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
        if cls.model_config["extra"] == "forbid":
            refuse_unknown(values, cls.model_fields)
        return {key: _without_numpy(value) for key, value in values.items()}


def with_files_in(folder: Path, table: T) -> T:
    """The table with each `FileName`, in its own tables too, made absolute against `folder`."""

    def anchored(value: Any) -> Any:
        if isinstance(value, FileName):
            return FileName((folder / user_path(value)).absolute())
        if isinstance(value, list):
            return [anchored(item) for item in value]
        return with_files_in(folder, value) if isinstance(value, Table) else value

    changed = {key: anchored(value) for key, value in table if anchored(value) != value}
    return table.model_copy(update=changed) if changed else table


def refuse_unknown(keys: Iterable[Any], known: Collection[str]) -> None:
    """Raise a ValueError for the first key that is not known, naming the nearest that is."""
    for key in keys:
        if key not in known:
            raise ValueError(f"unknown key {key!r}; {suggest(str(key), known)}")


def table_of(name: str, settings: Mapping[str, Setting], defaults: object = None) -> type[Table]:
    """A table with a key for each of these settings.

    A key that is left out takes the attribute of `defaults` with its name, or else None.
    """
    keys: dict[str, Any] = {}
    for key, setting in settings.items():
        annotation = checked(setting)
        if setting.optional or defaults is None:
            annotation = annotation | None
        keys[key] = (annotation, getattr(defaults, key, None))
    return create_model(name, __base__=Table, **keys)


def checked(setting: Setting) -> Any:
    """The annotation by which pydantic follows a setting's rule."""
    rule = setting.rule
    steps: list[Any] = [Field(ge=rule.least, le=rule.most)]
    if rule.parse:
        steps.append(PlainValidator(rule.parse))
    elif setting.type is int:
        steps.append(BeforeValidator(parse_whole))
    if rule.write:
        steps.append(PlainSerializer(rule.write))
    return Annotated[setting.type, *steps]


def _without_numpy(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value
