"""The [agents] table: how they keep time, what they differ in, and how they come and go."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field, model_validator

from netemu.network.settings import BitsASecond, Setting
from netemu.scenario.fields import Duration, Table, Timeout, checked, with_files_in
from netemu.scenario.links import AgentName
from netemu.units import MILLISECOND

if TYPE_CHECKING:
    Rate = Annotated[float, "or the FileName of a Mahimahi file"]
else:
    Rate = checked(Setting.of(BitsASecond))


class AgentOverride(Table):
    """One [[agents.override]]: other settings for single agents."""

    nodes: list[AgentName] = Field(min_length=1)
    compute: Duration | None = Field(None, gt=0)
    uplink: Rate | None = None
    downlink: Rate | None = None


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
