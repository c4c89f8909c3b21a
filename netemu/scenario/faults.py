"""One entry of the [[faults]] schedule. Its kind, in `netemu.faults`, says which keys it takes."""

from functools import cache
from typing import Any, Self

from pydantic import (
    ConfigDict,
    SerializerFunctionWrapHandler,
    field_validator,
    model_serializer,
    model_validator,
)

from netemu import faults
from netemu.network.settings import Setting
from netemu.scenario.fields import Duration, Table, refuse_unknown, table_of
from netemu.scenario.links import AgentName, LinkName


class FaultTable(Table):
    """A fault as it is written, with agents by name. Further keys are its kind's own settings.

    With `every`, it has turns that each `lasts` so long, and `until` ends the whole series.
    """

    model_config = ConfigDict(extra="allow")

    kind: str
    at: Duration = 0
    until: Duration | None = None
    every: Duration | None = None
    lasts: Duration | None = None
    nodes: list[AgentName] | None = None
    links: list[LinkName] | None = None

    @property
    def settings(self) -> dict[str, Any]:
        """The kind's own keys that were given, such as `factor`, in netemu's units."""
        return dict(self.model_extra or {})

    @model_validator(mode="before")
    @classmethod
    def _read_settings(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        of_any_kind = [key for kind in faults.KINDS.values() for key in kind.keys]
        refuse_unknown(values, [*cls.model_fields, *of_any_kind])
        kind = faults.KINDS.get(str(values.get("kind")))
        if kind is None:
            return values  # for the check of `kind` to refuse
        own = {key: value for key, value in values.items() if key in kind.keys}
        read = values | dict(_settings_table(tuple(kind.keys.items())).model_validate(own))
        in_order = [*cls.model_fields, *kind.keys, *read]
        return {key: read[key] for key in in_order if read.get(key) is not None}

    @field_validator("kind", mode="before")
    @classmethod
    def _known_kind(cls, kind: Any) -> Any:
        if str(kind) not in faults.KINDS:
            *others, last = map(repr, faults.KINDS)
            raise ValueError(f"input should be {', '.join(others)} or {last}, not {kind!r:.60}")
        return kind

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        targets = {key for key in ("nodes", "links") if getattr(self, key)}
        kind = faults.KINDS[self.kind]
        kind.check(targets | self.settings.keys())
        if not targets and [] in (self.nodes, self.links):
            key = "nodes" if self.nodes == [] else "links"
            raise ValueError(f"{key} is empty; for a fault on all links, leave it out")
        if self.until is not None and self.until <= self.at:
            raise ValueError("until must be later than at")
        self._check_turns(kind)
        return self

    def _check_turns(self, kind: type[faults.Fault]) -> None:
        if 0 in (self.every, self.lasts):
            raise ValueError("every and lasts must be longer than nothing")
        if self.every is None:
            if self.lasts is not None:
                raise ValueError("lasts goes with every; a fault that happens once takes until")
        elif self.lasts is None:
            if not kind.fills_its_turn:
                raise ValueError(
                    f"a {self.kind} fault with every needs lasts, the length of each turn; "
                    "until ends the whole series"
                )
        elif self.lasts > self.every or (self.lasts == self.every and not kind.fills_its_turn):
            raise ValueError("lasts must be shorter than every")

    @model_serializer(mode="wrap")
    def _write_settings(self, write_fields: SerializerFunctionWrapHandler) -> dict[str, Any]:
        table: dict[str, Any] = write_fields(self)
        for key, setting in faults.KINDS[self.kind].keys.items():
            if key in table:
                table[key] = setting.written(table[key])
        return table


@cache
def _settings_table(keys: tuple[tuple[str, Setting], ...]) -> type[Table]:
    return table_of("FaultSettings", dict(keys))
