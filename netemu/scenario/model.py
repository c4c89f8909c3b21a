"""The whole scenario, with its defaults."""

import math
from decimal import Decimal
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    field_validator,
    model_validator,
)

from netemu.driver import Clock
from netemu.host.system import WINDOWS
from netemu.paths import user_path
from netemu.scenario.agents import AgentsTable
from netemu.scenario.code import anchor_code
from netemu.scenario.faults import FaultTable
from netemu.scenario.fields import Duration, Table, Whole
from netemu.scenario.links import LinksTable
from netemu.scenario.points import parse_numbers
from netemu.scenario.problem import ProblemTable
from netemu.scenario.topology import TopologyTable

ClockName = Annotated[Clock, PlainSerializer(str)]
DEFAULT_ITERATIONS = 2000


class Accuracy(float):
    """A target that is a share of the test rows, and not an error. It is written as "90%"."""

    def __str__(self) -> str:
        return f"{100 * self:.12g}%"


def _parse_target(value: Any) -> float:
    text = str(value).strip()
    try:
        number = Decimal(text.removesuffix("%"))
        if text.endswith("%") and 0 < number <= 100:
            return Accuracy(number / 100)
        if not text.endswith("%") and 0 < float(number) < math.inf:
            return float(number)
    except (ArithmeticError, ValueError):
        pass
    raise ValueError(
        f"{text:.60} is neither an error above 0, such as 1e-6, nor an accuracy, such as 90%"
    )


def _format_target(target: float) -> float | str:
    return str(target) if isinstance(target, Accuracy) else target


Target = Annotated[float, PlainValidator(_parse_target), PlainSerializer(_format_target)]


class ProtocolTable(Table):
    """The [protocol] table. Keys other than these are the protocol function's own keywords."""

    model_config = ConfigDict(extra="allow")

    name: Any = "pull-sum-gt"
    step: float | Literal["auto"] = "auto"
    schedule: Any = None  # a name such as "cosine", "file.py:function", or a function
    decay_after: float | None = Field(None, gt=0)

    @field_validator("step", mode="plain")
    @classmethod
    def _step(cls, step: Any) -> float | str:
        try:
            if step == "auto":
                return "auto"
            if 0 < float(step) < math.inf:
                return float(step)
        except (TypeError, ValueError):
            pass
        raise ValueError(f'{step} is neither a positive number nor "auto"')

    def relative_to(self, folder: Path) -> Self:
        """The same table, with the files of a user's code looked for in `folder`."""
        anchored = {
            key: anchor_code(spec, folder)
            for key, spec in (("name", self.name), ("schedule", self.schedule))
            if isinstance(spec, str)
        }
        return self.model_copy(update=anchored)


class Scenario(Table):
    """Every setting of a run. docs/scenarios.md explains each."""

    format: Literal[1, 2] = 2
    seed: Whole = Field(0, ge=0, lt=2**63)
    iterations: Whole | None = Field(None, ge=1, le=10**9)
    duration: Duration | None = Field(None, gt=0)
    engine: Literal["processes", "sim", "arrays", "compose", "ray"] = (
        "sim" if WINDOWS else "processes"
    )
    clock: ClockName = Clock.VIRTUAL
    target: Target | None = None
    stop_at_target: bool = False
    start: Any = None  # a run folder, its final.npz, a Result, numbers, or a .npy file
    trace: bool = False
    topology: TopologyTable = Field(default_factory=lambda: TopologyTable.model_validate({}))
    problem: ProblemTable = Field(default_factory=lambda: ProblemTable.model_validate({}))
    protocol: ProtocolTable = Field(default_factory=lambda: ProtocolTable.model_validate({}))
    links: LinksTable = Field(default_factory=lambda: LinksTable.model_validate({}))
    agents: AgentsTable = Field(default_factory=lambda: AgentsTable.model_validate({}))
    faults: list[FaultTable] = Field(default_factory=list)

    @field_validator("start")
    @classmethod
    def _start(cls, start: Any) -> Any:
        if isinstance(start, str | int | PathLike):
            return user_path(str(start))
        if start is None or (hasattr(start, "x") and hasattr(start, "nodes")):
            return start
        if isinstance(start, list | tuple) or hasattr(start, "__array__"):
            return parse_numbers(start)
        raise ValueError(f"give a run folder, a Result or an array, not {type(start).__name__}")

    @model_validator(mode="after")
    def _one_length(self) -> Self:
        if self.iterations and self.duration:
            raise ValueError("give iterations or duration, not both")
        return self

    @model_validator(mode="after")
    def _something_to_stop_at(self) -> Self:
        if self.stop_at_target and self.target is None:
            raise ValueError("stop_at_target needs a target, such as 1e-6 or 90%")
        return self
