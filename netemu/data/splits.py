"""Which rows each agent gets. Every training row goes to exactly one agent."""

import numpy as np

from netemu.data.dataset import Dataset, Labels
from netemu.errors import InputError
from netemu.vectors import Indices

_BANDS = 10  # that stand in for classes where labels are measurements
_MOST_CLASSES = 1000  # as ImageNet has; more whole numbers are measurements


def split(data: Dataset, how: str, agents: int, rng: np.random.Generator) -> list[Indices]:
    """The rows of each agent, at least one, in a random order."""
    rows = data.training_rows
    if rows < agents:
        raise InputError(
            f"there are {agents:,} agents but {data.name} has only {rows:,} rows; "
            "use a smaller graph or more data"
        )
    if how == "order":
        if data.sizes and len(data.sizes) != agents:
            raise InputError(
                f"{data.name} has {len(data.sizes):,} parts for {agents:,} agents; give one an "
                'agent, or pool them with the split "iid"'
            )
        cuts = np.cumsum(data.sizes[:-1], dtype=np.int64) if data.sizes else agents
        parts = np.array_split(np.arange(rows), cuts)
    elif how == "iid":
        parts = np.array_split(rng.permutation(rows), agents)
    elif data.labels is None:
        raise InputError(f'the split {how} needs labels; set problem.label, or use "iid"')
    elif how == "label":
        parts = np.array_split(np.argsort(data.labels[:rows], kind="stable"), agents)
    else:
        parts = _dirichlet(data.labels[:rows], float(how.partition(":")[2]), agents, rng)
    return [rng.permutation(part) for part in parts]


def _dirichlet(
    labels: Labels, alpha: float, agents: int, rng: np.random.Generator
) -> list[Indices]:
    """Share out each class by a draw from Dirichlet(α), and then give each agent one row."""
    owners = np.empty(len(labels), np.int64)
    groups = _groups(labels)
    for group in np.unique(groups):
        members = np.flatnonzero(groups == group)
        owners[members] = rng.choice(agents, len(members), p=rng.dirichlet(np.full(agents, alpha)))
    owners[rng.choice(len(labels), agents, replace=False)] = np.arange(agents)
    return np.split(np.argsort(owners, kind="stable"), np.cumsum(np.bincount(owners))[:-1])


def _groups(labels: Labels) -> Indices:
    values, groups = np.unique(labels, return_inverse=True)
    measured = labels.dtype.kind == "f" and (len(values) > _MOST_CLASSES or (values % 1).any())
    return groups * _BANDS // len(values) if measured else groups
