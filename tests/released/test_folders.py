"""Run and sweep folders of 0.1.0 load, report and run again. make_folders.py wrote them.

Those with a PyTorch module are run again in tests/objectives/test_torch.py.
"""

import csv
import json
import shutil
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest

import netemu
from netemu.report.series import fault_spans
from tests.examples import succeed

FOLDERS = Path(__file__).with_name("folders")
RUNS = sorted(str(file.parent.relative_to(FOLDERS)) for file in FOLDERS.rglob("summary.json"))


def scenario_of(run):
    """The run's scenario file, where this Python can run it."""
    folder = FOLDERS / run
    if list(folder.glob("*.pickle")) and sys.version_info[:2] != (3, 11):
        pytest.skip("its pickle holds the bytecode of Python 3.11")
    return folder / "scenario.toml"


def table(file):
    with file.open(newline="") as lines:
        return list(csv.DictReader(lines))


def final_x(run):
    with np.load(FOLDERS / run / "final.npz") as final:
        return final["x"]


@pytest.mark.parametrize("run", RUNS)
def test_a_run_loads_whole(run):
    folder = FOLDERS / run
    result = netemu.load(folder)
    written = json.loads((folder / "summary.json").read_text())
    for key in ("status", "protocol", "iterations", "objective", "distance", "messages_sent"):
        assert result.summary[key] == written[key]
    assert written["protocol"] in repr(result)
    assert np.array_equal(result.x, final_x(run), equal_nan=True)
    assert result.scenario == (folder / "scenario.toml").read_text()
    for file in folder.glob("*.csv"):
        rows, frame = table(file), getattr(result, file.stem)
        assert len(frame) == len(rows)
        assert not rows or set(rows[0]) <= set(frame.columns)
    objectives = [float(row["objective"]) for row in table(folder / "metrics.csv")]
    assert list(result.metrics.objective) == objectives


@pytest.mark.parametrize("run", [run for run in RUNS if not run.startswith(("torch", "faults"))])
def test_a_run_repeats(run):
    assert netemu.run(scenario_of(run)).x == pytest.approx(final_x(run), abs=1e-12)


def test_a_run_with_faults_repeats_but_for_its_exact_length():
    """0.1.0 predicted when the iterations would be done, and they are now counted."""
    again, before = netemu.run(scenario_of("faults")), netemu.load(FOLDERS / "faults")
    assert again.summary["iterations"] == pytest.approx(before.summary["iterations"], rel=0.05)
    assert again.x == pytest.approx(before.x, abs=before.summary["distance"] / 5, nan_ok=True)


@pytest.mark.slow
@pytest.mark.parametrize("run", ["pickled-protocol", "pickled-result"])
def test_pickled_code_reaches_real_processes(run):
    again = netemu.run(scenario_of(run), engine="processes")
    assert again.x == pytest.approx(final_x(run), abs=1e-12)


@pytest.mark.parametrize("run", ["dgd", "pickled-protocol"])
def test_the_folder_of_a_repeat_repeats_too(run, tmp_path):
    netemu.run(scenario_of(run), out=tmp_path / "again")
    assert netemu.run(tmp_path / "again/scenario.toml").x == pytest.approx(final_x(run), abs=1e-12)


def test_a_run_can_be_continued():
    again = netemu.run(scenario_of("plain"), start=FOLDERS / "plain")
    assert again.x == pytest.approx(final_x("continued"), abs=1e-12)


def test_an_old_run_is_reported_beside_a_new_one(tmp_path):
    new = netemu.run(engine="sim", protocol="dsgt", topology="cycle:4", step=0.1, iterations=5)
    page = netemu.load(FOLDERS / "plain").report(tmp_path / "page.html", beside=[new]).read_text()
    assert "pull-sum-gt" in page and "dsgt" in page


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "shown"), [("faults", "crash"), ("torch-module", "Sequential"), ("sweep", "descent")]
)
def test_the_command_reports_a_folder_that_was_moved(name, shown, tmp_path):
    shutil.copytree(FOLDERS / name, tmp_path / "moved")
    succeed([sys.executable, "-m", "netemu", "report", "moved"], tmp_path)
    assert shown in (tmp_path / "moved/report.html").read_text()


def test_the_faults_of_a_run_are_marked_on_its_plots():
    result = netemu.load(FOLDERS / "faults")
    scheduled = tomllib.loads(result.scenario)["faults"]
    spans = list(fault_spans(result, "time"))
    assert sorted(span.kind for span in spans) == sorted(fault["kind"] for fault in scheduled)
    assert sum(span.end is not None for span in spans) == sum("until" in f for f in scheduled)
