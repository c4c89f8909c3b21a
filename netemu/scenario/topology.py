"""The [topology] table."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator

from netemu.paths import user_path
from netemu.scenario.fields import Duration, Share, Table, Whole
from netemu.topology.columns import check_roles
from netemu.topology.families import is_family
from netemu.topology.listing import EdgeValue


class TopologyTable(Table):
    """`graph` is a family's name, a file, or from Python a graph, a table or a function."""

    graph: Any = "paper-ring3"
    edge_value: EdgeValue | None = None
    columns: list[str] | dict[str, str] | None = None
    min_delivery: Share | None = None
    largest_part: bool = False
    two_way: bool = False
    time_scale: Annotated[float, Field(gt=0)] | None = None
    range: Annotated[float, Field(gt=0)] | None = None
    sample_every: Annotated[Duration, Field(gt=0)] | None = None
    loop_after: Annotated[Duration, Field(gt=0)] | None = None
    varying: Literal["matching", "one-peer"] | None = None
    seed: Whole | None = Field(None, ge=0, lt=2**63)

    @field_validator("graph")
    @classmethod
    def _path_as_text(cls, graph: Any) -> Any:
        if isinstance(graph, os.PathLike):
            return str(user_path(graph).absolute())
        empty = graph is None or (isinstance(graph, str) and not graph)
        if empty or isinstance(graph, int | float):
            raise ValueError(f"{graph!r} is not a graph; give a name such as cycle:20, or a file")
        return graph

    def seed_or(self, run_seed: int) -> int:
        """The seed of a random graph, and of its matchings."""
        return run_seed if self.seed is None else self.seed

    @field_validator("columns", mode="before")
    @classmethod
    def _columns_from_text(cls, columns: Any) -> Any:
        """A command line writes a list as "a,b"."""
        if isinstance(columns, str):
            return [role.strip() for role in columns.split(",")]
        if isinstance(columns, dict):
            return {str(column): role for column, role in columns.items()}
        return columns

    @field_validator("columns")
    @classmethod
    def _known_roles(cls, columns: Any) -> Any:
        check_roles(columns or ())
        return columns

    def relative_to(self, folder: Path) -> Self:
        """The table with a file's path made absolute against `folder`."""
        if not isinstance(self.graph, str) or is_family(self.graph):
            return self
        path = (folder / user_path(self.graph)).absolute()
        return self.model_copy(update={"graph": str(path)})
