"""The [agents] table: how they keep time, what they differ in, and how they come and go."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field, PlainSerializer, PlainValidator, field_validator, model_validator

from netemu.network.settings import BitsASecond, FileName, Setting
from netemu.scenario.fields import Duration, Table, Timeout, checked, with_files_in
from netemu.scenario.links import AgentName
from netemu.units import MILLISECOND

if TYPE_CHECKING:
    Rate = Annotated[float, "or the FileName of a Mahimahi file"]
else:
    Rate = checked(Setting.of(BitsASecond))


def _read_table(table: Any) -> FileName | dict[str, list[str]] | None:
    if table is None:
        return None
    if isinstance(table, str | os.PathLike):
        return FileName(os.fspath(table))
    if not hasattr(table, "items"):
        raise ValueError("give a file or a data frame, with the columns time, node and up")
    try:
        columns = {str(key): list(map(str, cells)) for key, cells in table.items()}
    except TypeError:
        raise ValueError("each column is a list") from None
    if len(set(map(len, columns.values()))) != 1:
        raise ValueError("its columns must have one length")
    return columns


def _write_table(table: Any) -> Any:
    return str(table) if isinstance(table, FileName) else table


class AgentOverride(Table):
    """One [[agents.override]]: other settings for single agents."""

    nodes: list[AgentName] = Field(min_length=1)
    compute: Duration | None = Field(None, gt=0)
    uplink: Rate | None = None
    downlink: Rate | None = None


class ChurnTable(Table):
    """Agents come and go by a `table`, or at random with these mean lengths of `stay` and `away`.

    table: a file, or the columns of a data frame, as text.
    """

    table: Annotated[Any, PlainValidator(_read_table), PlainSerializer(_write_table)] = None
    stay: Duration | None = Field(None, gt=0)
    away: Duration | None = Field(None, gt=0)
    nodes: list[AgentName] | None = Field(None, min_length=1)
    state: Literal["kept", "lost"] = "kept"

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        at_random = self.stay and self.away and self.table is None
        by_table = self.table is not None and not (self.stay or self.away or self.nodes)
        if not (at_random or by_table):
            raise ValueError('give a table, or else both of stay and away, as in stay = "2s"')
        return self


class AgentsTable(Table):
    """`compute` is the time of one gradient. An agent's links share `uplink` and `downlink`."""

    compute: Duration = MILLISECOND
    compute_spread: float = Field(1.0, ge=1, le=1e6)
    pacing: Literal["auto", "sync", "async"] = "auto"
    window: Duration | None = Field(None, gt=0)
    timeout: Timeout = "auto"
    uplink: Rate | None = None
    downlink: Rate | None = None
    override: list[AgentOverride] = Field(default_factory=list)
    churn: ChurnTable | None = None

    @field_validator("churn", mode="before")
    @classmethod
    def _table_alone(cls, churn: Any) -> Any:
        return churn if churn is None or isinstance(churn, dict | ChurnTable) else {"table": churn}

    @property
    def least_compute(self) -> int:
        """That of the fastest agents, which set the nominal pace."""
        return min([self.compute, *(one.compute for one in self.override if one.compute)])

    def relative_to(self, folder: Path) -> Self:
        """The same table with its paths made absolute against `folder`."""
        return with_files_in(folder, self)

    @model_validator(mode="after")
    def _some_pace(self) -> Self:
        if not self.compute and any(one.compute for one in self.override):
            raise ValueError("where some agents' gradients take time, compute must be above 0")
        return self
