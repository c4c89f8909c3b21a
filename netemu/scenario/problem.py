"""The [problem] table: what the agents minimise, and on whose rows."""

import math
import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator

from netemu.data import NAMED
from netemu.errors import suggest
from netemu.paths import user_path
from netemu.scenario.code import anchor_code, is_code
from netemu.scenario.fields import Table, Whole, parse_whole
from netemu.scenario.points import parse_numbers

_SPLITS = ("iid", "label", "dirichlet:ALPHA", "order")


def _listed(value: Any) -> Any:
    """A command line writes a list as "a,b", and a list of one as "a"."""
    if isinstance(value, str):
        return [part.strip() for part in value.split(",")]
    return [value] if isinstance(value, int | float) else value


Count = Annotated[Whole, Field(gt=0)]
Weight = Annotated[float, Field(ge=0)]
Column = int | str
Label = bool | int | float | str


class ProblemTable(Table):
    """A key left at None takes a default that depends on the kind and the data."""

    # The objective.
    kind: Any = "logistic"
    l1: Weight | None = None
    l2: Weight | None = None
    nonconvex: Weight | None = None
    noise: Weight | None = None
    batch: Literal["full"] | int = "full"
    hidden: Annotated[list[Count], BeforeValidator(_listed)] | None = None
    parameters: Count | None = None
    convex: bool | None = None
    operator: bool | None = None
    optimum: Any = None  # numbers, or a .npy file

    # The rows, and who gets which.
    data: Any = "synthetic"
    test: Any = None
    split: str | None = None
    seed: Whole | None = Field(None, ge=0, lt=2**63)
    dimension: Count | None = None
    rows: Count | None = None
    intercept: bool = False
    standardize: bool = False

    # How to read a table, and its labels.
    label: Column | None = None
    classes: Annotated[list[Label], BeforeValidator(_listed)] | None = None
    positive: Label | None = None
    ignore: Annotated[list[Column], BeforeValidator(_listed)] | None = None
    one_hot: bool = False
    missing: Literal["refuse", "drop", "mean"] = "refuse"
    header: bool | None = None
    decimal: Literal[".", ","] | None = None

    @field_validator("kind")
    @classmethod
    def _name_or_code(cls, kind: Any) -> Any:
        if not isinstance(kind, str) and not callable(kind):
            raise ValueError(f'{kind!r} is not a name, "file.py:function" or a function')
        return kind

    @field_validator("data", "test")
    @classmethod
    def _path_as_text(cls, source: Any) -> Any:
        if isinstance(source, int | float) or (isinstance(source, str) and not source):
            raise ValueError(f"{source!r} is not a name, a file or a folder")
        if not isinstance(source, os.PathLike):
            return source
        path = os.fspath(source)
        if path in NAMED:  # a Path is a file, even one that has a data set's name
            return f"./{path}"
        return path

    @field_validator("optimum")
    @classmethod
    def _numbers_or_file(cls, optimum: Any) -> Any:
        if isinstance(optimum, str | os.PathLike):
            return os.fspath(optimum)
        return None if optimum is None else parse_numbers(optimum)

    @field_validator("batch", mode="before")
    @classmethod
    def _rows_or_full(cls, batch: Any) -> Any:
        with suppress(ValueError):
            rows = parse_whole(batch)
            if rows > 0:
                return rows
        if batch != "full":
            raise ValueError(f'{batch} is neither a number of rows, from 1 up, nor "full"')
        return batch

    @field_validator("split")
    @classmethod
    def _known_split(cls, split: str | None) -> str | None:
        if split is None or split in ("iid", "label", "order"):
            return split
        name, _, alpha = split.partition(":")
        if name != "dirichlet":
            raise ValueError(f"unknown split {split!r}; {suggest(split, _SPLITS)}")
        with suppress(ValueError):
            if 0 < float(alpha) < math.inf:
                return split
        raise ValueError(f'{split} needs a positive ALPHA, as in "dirichlet:0.5"')

    def seed_or(self, run_seed: int) -> int:
        """The seed of synthetic rows, and of the split. A model's first weights follow the run."""
        return run_seed if self.seed is None else self.seed

    def relative_to(self, folder: Path) -> Self:
        """The same table with its paths made absolute against `folder`."""
        anchored = {
            key: str((folder / user_path(source)).absolute())
            for key, source in (("data", self.data), ("test", self.test))
            if isinstance(source, str) and source not in NAMED
        }
        if isinstance(self.optimum, str):
            anchored["optimum"] = str((folder / user_path(self.optimum)).absolute())
        if isinstance(self.kind, str) and is_code(self.kind):
            anchored["kind"] = anchor_code(self.kind, folder)
        return self.model_copy(update=anchored)
