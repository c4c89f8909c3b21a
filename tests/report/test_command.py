"""`netemu report`, `netemu run --report` and `Result.report`."""

import json
import shutil
from dataclasses import replace

import networkx
import numpy as np
import pytest

import netemu
from netemu.cli.report import report


@pytest.fixture
def folder(runs, tmp_path):
    return shutil.copytree(runs("faulty"), tmp_path / "copy")


def test_one_run_is_reported_in_its_folder_and_again(folder, capsys):
    report([folder])
    (folder / "report.html").write_text((folder / "report.html").read_text()[:300])
    report([folder])
    assert capsys.readouterr().out.split() == [str(folder / "report.html")] * 2
    assert "Worst links" in (folder / "report.html").read_text()


def test_several_runs_are_reported_here(command, runs, tmp_path):
    done = command("report", runs("alone"), runs("alone"), cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr) == (0, "report.html\n", "")
    page = (tmp_path / "report.html").read_text()
    assert "1. alone" in page
    assert "2. alone" in page


@pytest.mark.slow
def test_run_reports_even_a_divergence_and_keeps_its_json_clean(command, tmp_path):
    flags = ["--engine", "sim", "--topology", "ring:2", "--problem", "least-squares"]
    done = command("run", *flags, "--step", "1e6", "--out", tmp_path, "--report", "--json")
    assert (done.returncode, json.loads(done.stdout)["status"]) == (1, "diverged")
    assert "Diverged: " in (tmp_path / "report.html").read_text()


@pytest.mark.slow
def test_a_sweep_groups_its_seeds_and_says_what_did_not_run(tmp_path):
    vary = {"protocol": ["dsgt", "frsd"], "seed": [0, 1]}
    common = {"topology": "cycle:3", "step": 0.1, "iterations": 10, "loss": 0.1}
    netemu.sweep(vary=vary, **common, jobs=1, out=tmp_path)
    report([tmp_path])
    page = (tmp_path / "report.html").read_text()
    assert page.count('<details class="run"') == 1
    assert "2 improving" in page
    assert "2 did not run: frsd" in page


def test_a_run_with_no_folder_is_reported_from_memory(tmp_path):
    data = np.eye(6), np.arange(6) % 2
    result = netemu.run(topology=networkx.cycle_graph(3), data=data, engine="sim", iterations=9)
    with pytest.raises(netemu.InputError, match="give a path"):
        result.report()
    page = result.report(tmp_path / "new" / "page.html").read_text()
    assert "&lt;Graph from Python&gt;" in page
    assert "iterations = 9" in page


def test_a_run_that_measured_nothing_still_gets_a_page(folder):
    run = replace(netemu.load(folder), metric_rows=[], link_rows=[], agent_rows=[])
    assert "Too little was measured" in run.report().read_text()


@pytest.mark.parametrize("name", ["summary.json", "."])
def test_only_a_report_is_overwritten(folder, name):
    before = (folder / "summary.json").read_bytes()
    with pytest.raises(netemu.InputError, match="is not a netemu report"):
        report([folder], folder / name)
    assert (folder / "summary.json").read_bytes() == before


def test_a_folder_with_no_run_gets_one_line(command, tmp_path):
    done = command("report", tmp_path)
    assert done.returncode == 2
    assert done.stderr == f"netemu: {tmp_path} is not a run folder: it has no summary.json\n"


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("summary.json", lambda text: text[:50]),
        ("summary.json", lambda _: '{"format": 1}'),
        ("scenario.toml", lambda text: text + "[["),
        ("metrics.csv", lambda text: text + "7,0.5"),
        ("metrics.csv", lambda text: text + "1," * 20),
        ("links.csv", lambda text: text.replace("\n0,", "\nnobody,")),
        ("agents.csv", lambda text: text.replace("iterations", "rounds")),
    ],
)
def test_a_damaged_folder_is_refused_by_name(folder, name, damage):
    (folder / name).write_text(damage((folder / name).read_text()))
    with pytest.raises(netemu.InputError, match=f"the run in {folder}"):
        report([folder])
    assert not (folder / "report.html").exists()
