"""Starting from given values of x, or from where an earlier run ended."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from netemu.agent import Protocol
from netemu.errors import InputError
from netemu.scenario.points import ARRAY_SUFFIX, read_numbers
from netemu.vectors import Vector


def read_start(start: Any, agents: Sequence[str]) -> tuple[Vector, list[str]]:
    """The rows of x and their names. An array's rows are those of the `agents`, in their order."""
    if isinstance(start, np.ndarray) or (isinstance(start, Path) and start.suffix == ARRAY_SUFFIX):
        return _one_row_each(read_numbers("start", start), len(agents)), list(agents)
    if not isinstance(start, Path):
        return start.x, start.nodes
    path = start
    try:
        path = start / "final.npz" if start.is_dir() else start
        with np.load(path) as arrays:
            return np.atleast_2d(arrays["x"]).astype(float), arrays["nodes"].tolist()
    except OSError as error:
        raise InputError(
            f"start: cannot read {path}: {error.strerror}; name a run folder, or its final.npz"
        ) from None
    except (ValueError, KeyError, TypeError, EOFError, BadZipFile) as error:
        raise InputError(f"start: {path} is not a run's final.npz ({error})") from None


def _one_row_each(x: Vector, agents: int) -> Vector:
    if x.shape[:-1] not in ((), (agents,)):
        raise InputError(
            f"start has shape {x.shape}; give one vector, or a row for each of {agents:,} agents"
        )
    if not np.isfinite(x).all():
        raise InputError("start holds NaN or infinity")
    return np.broadcast_to(x, (agents, x.shape[-1]))


def starting_rows(start: Any, agents: Sequence[str], protocol: Protocol, dimension: int) -> Vector:
    """Each agent takes the row with its name. One that has none, or had died, takes the mean."""
    x, names = read_start(start, agents)
    if protocol.averages:
        raise InputError(f"start: {protocol.name} always starts from the agents' own vectors")
    if x.shape[1:] != (dimension,):
        raise InputError(
            f"start: it has {x.shape[1]} parameters an agent, and this problem has {dimension}"
        )
    rows = {str(name): row for name, row in zip(names, x, strict=False) if np.isfinite(row).all()}
    if not rows:
        raise InputError("start: no agent of that run has a finite x")
    mean = np.mean(list(rows.values()), axis=0)
    return np.array([rows.get(name, mean) for name in agents])
