"""Points that are measured together get the bits that each would alone."""

import numpy as np
import pytest
from scipy import sparse

import netemu
from netemu.recording import curve
from tests.faults.bench import fault

USUAL = {"engine": "sim", "topology": "ring:5", "protocol": "dsgt", "step": 0.02, "iterations": 90}


def labelled(rows, columns):
    rng = np.random.default_rng(0)
    return rng.normal(size=(rows, columns)), rng.integers(2, size=rows)


def wide_and_sparse():
    features = sparse.random(400, 20_000, 0.001, "csr", random_state=0)
    return features, np.arange(400) % 2


SETTINGS = {
    "logistic": lambda: {},
    "one coordinate": lambda: {"topology": "cycle:40", "problem.dimension": 1},
    "several blocks": lambda: {"data": labelled(3001, 77), "test": labelled(50, 77)},
    "estimated": lambda: {"data": labelled(60_000, 7), "batch": 4},
    "sparse": lambda: {"data": wide_and_sparse(), "topology": "ring:2"},
    "l1": lambda: {
        "problem": "least-squares",
        "l1": 0.01,
        "protocol": "nids",
        "topology": "cycle:5",
    },
    "nonconvex": lambda: {"problem.nonconvex": 0.1, "target": 1e-9},
    "average": lambda: {"problem": "average", "protocol": "pull-sum"},
    "mlp": lambda: {"problem": "mlp", "data": labelled(200, 6), "test": labelled(50, 6)},
    "a crash that ends": lambda: {"faults": [fault("crash", [1], "8ms", "30ms")]},
    "a split": lambda: {"topology": "cycle:6", "faults": [fault("partition", [0, 1], "10ms")]},
}


@pytest.mark.parametrize("name", SETTINGS)
def test_no_row_depends_on_how_long_its_point_waited(name, monkeypatch, tmp_path):
    settings = USUAL | SETTINGS[name]()
    batches = []
    measure_together = curve.measure_together

    def counted(problem, snapshots, estimate):
        batches.append(len(snapshots))
        return measure_together(problem, snapshots, estimate)

    def table(wait):
        monkeypatch.setattr(curve, "_LONGEST_WAIT", wait)
        folder = netemu.run(set=settings, out=tmp_path / str(wait)).folder
        return (folder / "metrics.csv").read_text()

    monkeypatch.setattr(curve, "measure_together", counted)
    alone = table(wait=0)
    assert max(batches, default=1) == 1
    assert table(wait=10**6) == alone
    assert max(batches) > 1
