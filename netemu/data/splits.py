"""Which rows each agent gets. Every training row goes to exactly one agent."""

import numpy as np

from netemu.data.dataset import Dataset, Labels
from netemu.errors import InputError
from netemu.objectives.split import Split
from netemu.vectors import Indices

_BANDS = 10  # that stand in for classes where labels are measurements
_MOST_CLASSES = 1000  # as ImageNet has; more whole numbers are measurements


def split(data: Dataset, how: str, agents: int, rng: np.random.Generator) -> Split:
    """The rows of each agent, at least one, in a random order."""
    rows = data.training_rows
    if rows < agents:
        raise InputError(
            f"there are {agents:,} agents but {data.name} has only {rows:,} rows; "
            "use a smaller graph or more data"
        )
    sizes = rows // agents + (np.arange(agents) < rows % agents)
    if how == "order":
        if data.sizes and len(data.sizes) != agents:
            raise InputError(
                f"{data.name} has {len(data.sizes):,} parts for {agents:,} agents; give one an "
                'agent, or pool them with the split "iid"'
            )
        parts = Split(np.arange(rows), np.array(data.sizes) if data.sizes else sizes)
    elif how == "iid":
        parts = Split(rng.permutation(rows), sizes)
    elif data.labels is None:
        raise InputError(f'the split {how} needs labels; set problem.label, or use "iid"')
    elif how == "label":
        parts = Split(np.argsort(data.labels[:rows], kind="stable"), sizes)
    else:
        parts = _dirichlet(data.labels[:rows], float(how.partition(":")[2]), agents, rng)
    _shuffle_each(parts, rng)
    return parts


def _shuffle_each(parts: Split, rng: np.random.Generator) -> None:
    """In place. Neighbours with as many rows are shuffled in one call."""
    firsts = np.flatnonzero(np.diff(parts.sizes, prepend=-1))
    for first, alike in zip(firsts, np.split(parts.rows, parts.starts[firsts[1:]]), strict=True):
        table = alike.reshape(-1, parts.sizes[first])
        rng.permuted(table, axis=1, out=table)


def _dirichlet(labels: Labels, alpha: float, agents: int, rng: np.random.Generator) -> Split:
    """Share out each class by a draw from Dirichlet(α), and then give each agent one row."""
    owners = np.empty(len(labels), np.int64)
    groups = _groups(labels)
    for group in np.unique(groups):
        members = np.flatnonzero(groups == group)
        owners[members] = rng.choice(agents, len(members), p=rng.dirichlet(np.full(agents, alpha)))
    owners[rng.choice(len(labels), agents, replace=False)] = np.arange(agents)
    return Split(np.argsort(owners, kind="stable"), np.bincount(owners))


def _groups(labels: Labels) -> Indices:
    values, groups = np.unique(labels, return_inverse=True)
    measured = labels.dtype.kind == "f" and (len(values) > _MOST_CLASSES or (values % 1).any())
    return groups * _BANDS // len(values) if measured else groups
