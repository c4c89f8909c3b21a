"""`netemu sweep`, and the folder that it leaves."""

import csv
import json
import subprocess
import sys

import numpy as np
import pytest

import netemu
from netemu.sweeps.design import make_design

GRID = (
    *("--topology", "ring:4", "--iterations", "300", "--loss", "10%", "--target", "0.01"),
    *("--vary", "protocol=pull-sum-gt,dsgt,ass-dsgt", "--vary", "step=0.01,0.2,1000"),
    *("--vary", "seed=0..1", "--best-of", "protocol.step", "--best-by", "gradients"),
)


def sweep(*arguments, cwd):
    command = [sys.executable, "-m", "netemu", "sweep", *arguments]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    home = tmp_path_factory.mktemp("sweep")
    done = sweep(*GRID, "--json", cwd=home)
    assert done.returncode == 0, done.stderr
    (folder,) = (home / "runs").iterdir()
    return folder, json.loads(done.stdout)


def test_diverged_and_refused_cells_do_not_stop_it(swept):
    _, summary = swept
    ran = ["finished"] * 4 + ["diverged"] * 2
    assert [cell["status"] for cell in summary["cells"]] == ran * 2 + ["refused"] * 6
    assert "symmetric" in summary["table"][-1]["note"]


def test_each_method_is_ranked_at_its_best_step(swept):
    _, summary = swept
    first, second, _ = summary["table"]
    assert first["protocol.step"] == second["protocol.step"] == 0.2
    assert (summary["best_by"], first["rank_gradients"]) == ("gradients", 1)
    assert first["target_iterations"] <= second["target_iterations"] < 300


def test_the_files_say_what_was_printed(swept):
    folder, summary = swept
    assert json.loads((folder / "sweep.json").read_text()) == summary
    for name in ("table", "cells"):
        written = [{k: "" if v is None else str(v) for k, v in r.items()} for r in summary[name]]
        assert rows(folder / f"{name}.csv") == written
    assert (folder / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_a_cell_is_a_run_folder_that_repeats_bit_for_bit(swept):
    folder, summary = swept
    cell = folder / summary["cells"][3]["folder"]
    kept = netemu.load(cell)
    assert (kept.summary["engine"], kept.summary["seed"], kept.summary["step"]) == (
        "arrays",
        1,
        0.2,
    )
    np.testing.assert_array_equal(netemu.run(cell / "scenario.toml").x, kept.x)


def test_the_cost_of_the_target_and_of_discovery_add_up_to_the_runs(swept):
    folder, summary = swept
    cell = summary["cells"][2]
    run = netemu.load(folder / cell["folder"])
    row = run.metrics[run.metrics.distance <= 0.01].iloc[0]
    discovery = run.summary["discovery"]
    assert discovery["bytes"] > 0
    assert cell["target_bytes"] + cell["discovery_bytes"] == row.bytes + discovery["bytes"]
    assert cell["discovery_bytes"] >= discovery["bytes"]
    assert cell["target_seconds"] == pytest.approx(row.time)
    total = cell["target_seconds"] + cell["discovery_seconds"]
    assert total == pytest.approx(run.summary["target"]["seconds"])


def test_an_earlier_sweep_is_not_overwritten(swept):
    folder, summary = swept
    with pytest.raises(netemu.InputError, match="is not empty"):
        netemu.sweep(vary={"seed": [0]}, out=folder)
    assert len(rows(folder / "cells.csv")) == len(summary["cells"])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--vary", "links.los=0,0.1"), "did you mean loss"),
        (("--vary", "seed=0,1", "--data", "absent.csv"), "absent.csv"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(tmp_path, arguments, cause):
    done = sweep(*arguments, "--out", "out", cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert cause in done.stderr
    assert not any(tmp_path.iterdir())


def test_users_text_stays_text(tmp_path):
    names = ["=1+1 $\\oops$.edges", "_b.edges"]
    for name in names:
        (tmp_path / name).write_text("0 1\n1 0\n")
    vary = f"topology={','.join(names)}"
    done = sweep("--vary", vary, "--iterations", "5", "--out", "out", "--jobs", "1", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert all(name in done.stdout for name in names)
    for table in ("table.csv", "cells.csv"):
        written = [row["topology.graph"] for row in rows(tmp_path / "out" / table)]
        assert written == [f"'{names[0]}", names[1]]


def test_keys_may_be_joined_by_commas():
    varied = {"step": [0.1, 0.2], "l2": [0, 1], "loss": [0, 0.1], "batch": [1, 2]}
    design = make_design(None, {}, varied, best_of=["step,l2"], panels="loss, batch")
    assert design.best_of == ["protocol.step", "problem.l2"]
    assert design.panels == ["links.loss", "problem.batch"]
