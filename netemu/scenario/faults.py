"""One entry of the [[faults]] schedule."""

from typing import Literal, Self

from pydantic import Field, model_validator

from netemu.scenario.fields import Duration
from netemu.scenario.links import Edge, LinkSettings, Name


class Fault(LinkSettings):
    kind: Literal["crash", "pause", "slow", "partition", "cut", "degrade"]
    at: Duration = 0
    until: Duration | None = None
    nodes: list[Name] | None = None
    links: list[Edge] | None = None
    factor: float | None = Field(None, ge=1, le=1e6)

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        on_links = self.kind in ("cut", "degrade")
        needed = {"links" if on_links else "nodes"} | ({"factor"} if self.kind == "slow" else set())
        given = {key for key in ("nodes", "links", "factor") if getattr(self, key)}
        if self.kind != "degrade":
            given |= set(self.given())
        elif not self.given():
            raise ValueError("a degrade fault needs a link setting, such as loss or latency")
        if missing := needed - given:
            raise ValueError(f"a {self.kind} fault needs {min(missing)}")
        if extra := given - needed:
            raise ValueError(f"a {self.kind} fault takes no {min(extra)}")
        if self.until is not None and self.until <= self.at:
            raise ValueError("until must be later than at")
        return self
