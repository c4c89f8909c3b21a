"""What the scenario's tables share: strict keys, and values with units."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, PlainSerializer, model_validator

from netemu.errors import suggest
from netemu.units import format_duration, parse_duration, parse_rate, parse_share

Duration = Annotated[int, BeforeValidator(parse_duration), PlainSerializer(format_duration)]
Share = Annotated[float, BeforeValidator(parse_share)]
Rate = Annotated[float, BeforeValidator(parse_rate), PlainSerializer(lambda r: f"{r!r}bit/s")]


class Table(BaseModel):
    """One table of a scenario file. An unknown key is an error that names the nearest one."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        if isinstance(values, dict) and cls.model_config["extra"] == "forbid":
            for key in values:
                if key not in cls.model_fields:
                    raise ValueError(f"unknown key {key!r}; {suggest(key, cls.model_fields)}")
        return values
