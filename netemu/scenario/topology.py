"""The [topology] table."""

import os
from pathlib import Path
from typing import Annotated, Any, Self, get_args

from pydantic import Field, field_validator

from netemu.paths import user_path
from netemu.scenario.fields import Duration, Share, Table, Whole
from netemu.topology.columns import check_roles
from netemu.topology.families import is_family
from netemu.topology.listing import EdgeValue
from netemu.topology.varying import Varying

KINDS = get_args(Varying)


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
    varying: Any = None  # a kind's name, a list of graphs, a function, or a run folder's file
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

    @field_validator("varying")
    @classmethod
    def _kind_or_graphs(cls, varying: Any) -> Any:
        if varying is None or callable(varying):
            return varying
        if isinstance(varying, str) and (varying in KINDS or varying.endswith(".json")):
            return varying
        if isinstance(varying, list | tuple) and varying:
            return [os.fspath(one) if isinstance(one, os.PathLike) else one for one in varying]
        raise ValueError(
            f"give 'matching', 'one-peer', a list of graphs or a function, not {varying!r:.60}"
        )

    @property
    def lists_graphs(self) -> bool:
        """Whether `varying` gives the graphs itself, so that `graph` has no part."""
        return self.varying is not None and self.varying not in KINDS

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

        def anchored(source: Any) -> Any:
            if isinstance(source, list) and self.lists_graphs:
                return list(map(anchored, source))
            if not isinstance(source, str) or is_family(source) or source in KINDS:
                return source
            return str((folder / user_path(source)).absolute())

        update = {
            key: anchored(getattr(self, key))
            for key in {"graph", "varying"} & self.model_fields_set
        }
        return self.model_copy(update=update)
