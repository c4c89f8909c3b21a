"""The whole scenario, with its defaults."""

from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import ConfigDict, Field, field_validator, model_validator

from netemu.paths import user_path
from netemu.scenario.code import anchor_code
from netemu.scenario.faults import Fault
from netemu.scenario.fields import Duration, Table, Timeout, Whole
from netemu.scenario.links import LinksTable
from netemu.scenario.problem import ProblemTable
from netemu.scenario.topology import TopologyTable
from netemu.units import MILLISECOND

DEFAULT_ITERATIONS = 2000


class ProtocolTable(Table):
    """Keys other than these are the protocol function's own keywords."""

    model_config = ConfigDict(extra="allow")

    name: Any = "pull-sum-gt"
    step: float | Literal["auto"] = "auto"
    decay_after: float | None = Field(None, gt=0)

    @field_validator("step", mode="plain")
    @classmethod
    def _step(cls, step: Any) -> float | str:
        try:
            if step == "auto" or 0 < (step := float(step)) < float("inf"):
                return step if step == "auto" else float(step)
        except (TypeError, ValueError):
            pass
        raise ValueError(f'{step} is neither a positive number nor "auto"')

    def relative_to(self, folder: Path) -> Self:
        if not isinstance(self.name, str):
            return self
        return self.model_copy(update={"name": anchor_code(self.name, folder)})


class AgentsTable(Table):
    compute: Duration = MILLISECOND
    pacing: Literal["auto", "sync", "async"] = "auto"
    window: Duration | None = Field(None, gt=0)
    timeout: Timeout = "auto"


class Scenario(Table):
    format: Literal[1, 2] = 2
    seed: Whole = Field(0, ge=0, lt=2**63)
    iterations: Whole | None = Field(None, ge=1, le=10**9)
    duration: Duration | None = Field(None, gt=0)
    engine: Literal["processes", "sim", "compose", "ray"] = "processes"
    clock: Literal["virtual", "wall"] = "virtual"
    target: float | None = Field(None, gt=0)
    stop_at_target: bool = False
    start: Any = None  # a run folder, its final.npz, or a Result
    trace: bool = False
    topology: TopologyTable = Field(default_factory=lambda: TopologyTable.model_validate({}))
    problem: ProblemTable = Field(default_factory=lambda: ProblemTable.model_validate({}))
    protocol: ProtocolTable = Field(default_factory=lambda: ProtocolTable.model_validate({}))
    links: LinksTable = Field(default_factory=lambda: LinksTable.model_validate({}))
    agents: AgentsTable = Field(default_factory=lambda: AgentsTable.model_validate({}))
    faults: list[Fault] = Field(default_factory=list)

    @field_validator("start")
    @classmethod
    def _start(cls, start: Any) -> Any:
        if isinstance(start, str | int | PathLike):
            return user_path(str(start))
        if start is None or (hasattr(start, "x") and hasattr(start, "nodes")):
            return start
        raise ValueError(f"give a run folder, a final.npz or a Result, not {type(start).__name__}")

    @model_validator(mode="after")
    def _one_length(self) -> Self:
        if self.iterations and self.duration:
            raise ValueError("give iterations or duration, not both")
        return self
