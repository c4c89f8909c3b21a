"""The papers' scenarios, and those of their claims that are quick to show."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import netemu
from netemu.scenario.files import read_tables
from netemu.scenario.load import load_scenario
from netemu.sweeps.cells import make_cells
from netemu.sweeps.design import make_design

ROOT = Path(__file__).parents[2]
PAPERS = ROOT / "scenarios/papers"


@pytest.mark.parametrize("path", sorted(PAPERS.glob("*.toml")), ids=lambda path: path.stem)
def test_each_scenario_is_valid_and_documented(path):
    assert f"scenarios/papers/{path.name}" in (ROOT / "docs/papers.md").read_text()
    if "sweep" in read_tables(path):
        assert len(make_cells(make_design(path, {}, {}))) > 1
    else:
        assert load_scenario(path, {}).engine == "processes"


@pytest.mark.parametrize("protocol", ["dsgt", "ss-dsgt", "ass-dsgt"])
@pytest.mark.parametrize(
    ("name", "file", "step", "optimum"),
    [
        ("banknote", "data_banknote_authentication.txt", 0.2, 0.1338627563),
        ("a9a", "a9a", 1.2, 0.3727237469),
        ("ijcnn1", "ijcnn1.bz2", 2.0, 0.3965054497),
    ],
)
def test_the_snap_shot_methods_get_within_a_thousandth_of_the_optimum(
    shared, protocol, name, file, step, optimum
):
    settings = {"topology": "cycle:20", "protocol": protocol, "step": step, "engine": "sim"}
    run = netemu.run(PAPERS / f"{name}.toml", data=shared / "datasets" / file, **settings)
    assert run.summary["stochastic"]
    assert run.summary["optimum_objective"] == pytest.approx(optimum, abs=1e-9)
    assert 0 <= run.summary["objective"] - optimum < 1e-3


@pytest.mark.parametrize("graph", ["paper-ring1", "paper-ring2"])
def test_pull_diag_spikes_and_pull_sum_does_not(graph):
    errors = runpy.run_path(PAPERS / "closed_forms.py")["errors"]
    z = np.random.default_rng(0).normal(size=(20, 10))
    for _, error in errors(graph, "pull-diag", z).values():
        assert error.max() > 100 * error[0] and error[-1] < 1e-6
    for _, error in errors(graph, "pull-sum", z).values():
        assert error.max() < 2 * error[0] and error[-1] < 1e-6
