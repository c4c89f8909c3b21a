"""The campaign's cases. A case's number decides all of it."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import datasets

from netemu.protocols import PROTOCOLS
from netemu.vectors import Vector

Rows = tuple[Vector, Vector]  # features and labels

# Tests name cases by their numbers, so those below this one keep to a fixed list of protocols.
_FIRST_OF_ANY_PROTOCOL = 3000
_FIXED_LIST = (
    "pull-sum-gt", "mg-pull-sum-gt", "pull-diag-gt", "frozen", "frsd",
    "dsgt", "ss-dsgt", "ass-dsgt", "dgd", "push-pull", "gossip", "pull-sum", "pull-diag",
)  # fmt: skip
_AVERAGING_SHARE = 0.06  # they have no step, and test only the verdicts
# The others need a diagonal or a W, and `skewed` has neither.
_RUN_ON_SKEWED = (
    "gossip", "pull-sum", "push-sum", "pull-sum-gt", "mg-pull-sum-gt", "push-pull", "push-diging",
    "sgp",
)  # fmt: skip
_NEED_TWO_WAY = ("psd-W", "symmetric-W", "two-way")  # of a protocol's `matrix`
_TWO_WAY = ("cycle", "complete", "star", "grid", "torus")
_ONE_WAY = ("paper-ring", "ring", "cycle+", "exponential", "random", "geometric", "skewed")
_DATA = (
    "breast-cancer", "breast-cancer scaled", "digits", "digits scaled", "wine", "diabetes",
    "gaussian", "heavy-tailed", "heavy-tailed", "unscaled",
)  # fmt: skip
_TABLES = ("sonar.csv", "breast-cancer-wisconsin.csv")
_SPLITS = ("iid", "label", "dirichlet:1", "dirichlet:0.1")
_BATCHES = ("full", "full", "full", "full", 1, 4, 16, 64)
_LOSSES = (0, 0, 0, 0.1, 0.3, 0.6, 0.9)
_FAULTS = (None, None, None, None, None, None, "crash", "partition", "slow")
_FIRST_WITH_BAD_LINKS = 30_000  # likewise
_ALL_FAULTS = (*_FAULTS, None, None, "degrade")
_DEGRADATIONS = ({"latency": "2ms"}, {"latency": "6ms"}, {"latency": "20ms"}, {"loss": 0.8})


@dataclass(frozen=True)
class Case:
    """`settings` are keywords of `netemu.run`, and `rows` has each agent's own."""

    number: int
    data: str
    settings: dict[str, Any]
    rows: list[Rows]

    def __str__(self) -> str:
        shown = [str(self.settings[key]) for key in ("protocol", "topology", "problem")]
        shown += [self.data, *(f"{key} {self.settings[key]}" for key in ("l2", "batch", "loss"))]
        return ", ".join([*shown, *(fault["kind"] for fault in self.settings["faults"])])


def make_case(number: int, folder: Path | None = None) -> Case:
    """Any combination that netemu accepts can come up. `folder` has the files of `_TABLES`."""
    rng = np.random.default_rng([number, int.from_bytes(b"campaign")])
    averages = rng.random() < _AVERAGING_SHARE
    names = _FIXED_LIST if number < _FIRST_OF_ANY_PROTOCOL else PROTOCOLS
    protocol = _pick(rng, tuple(name for name in names if PROTOCOLS[name].averages == averages))
    topology, agents = _graph(rng, protocol)
    data, split = _pick(rng, _DATA), _pick(rng, _SPLITS)
    kind, (features, labels) = _problem(rng, data)
    if folder and data == "gaussian":
        data = _pick(rng, _TABLES)
        kind, (features, labels) = "logistic", _table(folder / data)
    tolerant = PROTOCOLS[protocol].tolerates_loss
    kinds = _FAULTS if number < _FIRST_WITH_BAD_LINKS else _ALL_FAULTS
    settings = {
        "protocol": protocol,
        "topology": topology,
        "problem": "average" if averages else kind,
        "l2": 0 if averages else _pick(rng, (0.1, 0.01, 0.001)),
        "batch": "full" if averages else _pick(rng, _BATCHES),
        "loss": _pick(rng, _LOSSES),
        "recovery": "sums" if tolerant else "retransmit",
        "faults": _faults(rng, _pick(rng, kinds), agents) if tolerant else [],
        "seed": number,
    }
    rows = [(features[own], labels[own]) for own in _split(rng, labels, split, agents)]
    return Case(number, f"{data} {split}", settings, rows)


def _pick(rng: np.random.Generator, choices: tuple[Any, ...]) -> Any:
    return choices[rng.integers(len(choices))]


def _graph(rng: np.random.Generator, protocol: str) -> tuple[str, int]:
    families: tuple[str, ...] = _TWO_WAY
    if PROTOCOLS[protocol].matrix not in _NEED_TWO_WAY:
        families += _ONE_WAY
    if protocol not in _RUN_ON_SKEWED:
        families = tuple(family for family in families if family != "skewed")
    family, agents = _pick(rng, families), _pick(rng, (8, 8, 10, 12, 16, 20, 30, 40))
    if family == "paper-ring":
        return f"paper-ring{rng.integers(1, 5)}", 20
    if family == "cycle+":
        return f"cycle:{agents}+{agents // 2}", agents
    if family == "skewed":
        agents = min(agents, 12)  # κ doubles with each agent
    return f"{family}:{agents}", agents


def _problem(rng: np.random.Generator, data: str) -> tuple[str, Rows]:
    name, _, scaled = data.partition(" ")
    if name in ("gaussian", "heavy-tailed", "unscaled"):
        return _generated(rng, name)
    features, labels = _bundled(name)
    if scaled:
        features = (features - features.mean(0)) / np.maximum(features.std(0), 1e-9)
    if name == "diabetes":
        return "least-squares", (features, labels)
    return "logistic", (features, np.where(labels % 2, 1.0, -1.0))


@cache
def _bundled(name: str) -> Rows:
    """Real data in its own units, from scikit-learn's package."""
    options = {"scaled": False} if name == "diabetes" else {}
    table = getattr(datasets, f"load_{name.replace('-', '_')}")(**options)
    return table.data, table.target


@cache
def _table(path: Path) -> Rows:
    """The complete rows of a table with no header, whose last column has two classes."""
    table = pd.read_csv(path, header=None, na_values="?").dropna()
    classes = table.iloc[:, -1]
    return table.iloc[:, :-1].to_numpy(float), np.where(classes == classes.min(), -1.0, 1.0)


def _generated(rng: np.random.Generator, name: str) -> tuple[str, Rows]:
    shape = _pick(rng, (400, 2000)), _pick(rng, (5, 20))
    heavy = name == "heavy-tailed"
    features = rng.standard_t(2.5, shape) if heavy else rng.standard_normal(shape)
    scores = features @ rng.standard_normal(shape[1]) + rng.standard_normal(shape[0])
    if name == "unscaled":
        features *= 10 ** rng.uniform(-1, 1, shape[1]) * 10 ** rng.uniform(-1, 4)
    if rng.random() < 0.5:
        return "least-squares", (features, scores)
    return "logistic", (features, np.sign(scores))


def _split(rng: np.random.Generator, labels: Vector, split: str, agents: int) -> list[Any]:
    if split == "iid":
        return np.array_split(rng.permutation(len(labels)), agents)
    order = np.argsort(labels, kind="stable")
    if split == "label":
        return np.array_split(order, agents)
    concentration = np.full(agents, float(split.partition(":")[2]))
    halves = np.array_split(order, 2)
    owners = np.concatenate(
        [rng.choice(agents, len(half), p=rng.dirichlet(concentration)) for half in halves]
    )
    owners[rng.choice(len(owners), agents, replace=False)] = np.arange(agents)
    return [order[owners == agent] for agent in range(agents)]


def _faults(rng: np.random.Generator, kind: str | None, agents: int) -> list[dict[str, Any]]:
    """One that begins in the run's first fifth, and never ends."""
    if kind is None:
        return []
    fault = {"kind": kind, "at": f"{rng.integers(50, 400)}ms", "nodes": [int(rng.integers(agents))]}
    if kind == "partition":
        fault["nodes"] = list(range(agents // 2))
    if kind == "slow":
        fault["factor"] = _pick(rng, (3, 10))
    if kind == "degrade":  # the links of one agent, or of all
        fault["nodes"] = _pick(rng, (fault["nodes"], list(range(agents))))
        fault |= _pick(rng, _DEGRADATIONS)
    return [fault]
