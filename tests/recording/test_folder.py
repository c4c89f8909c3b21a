"""A run folder says what became of its run, and of its own files."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import netemu
from netemu.runner import execute
from netemu.scenario.load import load_scenario

RUN = {"engine": "sim", "topology": "ring:3", "step": 0.1, "iterations": 50, "trace": True}
TABLES = ["metrics.csv", "links.csv", "agents.csv", "events.csv", "trace.csv"]


@pytest.fixture
def folder(tmp_path):
    return netemu.run(**RUN, out=tmp_path / "run").folder


def python(code, *arguments, **options):
    line = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True, check=False, **options)


def without_last_line(path):
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-1]))


@pytest.mark.parametrize("name", [*TABLES, "final.npz", "summary.json", "scenario.toml"])
def test_a_missing_file_is_named(folder, name):
    (folder / name).unlink()
    with pytest.raises(netemu.InputError, match=f"its {name} is missing"):
        _ = netemu.load(folder).trace


@pytest.mark.parametrize("name", [*TABLES, "final.npz", "summary.json"])
@pytest.mark.parametrize("kept", [0, -3])
def test_a_truncated_file_is_named(folder, name, kept):
    (folder / name).write_bytes((folder / name).read_bytes()[:kept])
    with pytest.raises(netemu.InputError, match=f"its {name} is cut short"):
        _ = netemu.load(folder).trace


@pytest.mark.parametrize("name", TABLES)
def test_a_table_that_lacks_a_whole_line_is_named(folder, name):
    without_last_line(folder / name)
    with pytest.raises(netemu.InputError, match=f"its {name} is cut short"):
        _ = netemu.load(folder).trace


@pytest.mark.parametrize("name", TABLES[:3])
def test_without_the_manifest_the_summary_shows_a_lost_line(folder, name):
    (folder / ".manifest.json").unlink()
    assert netemu.load(folder).summary["status"] == "finished"
    without_last_line(folder / name)
    with pytest.raises(netemu.InputError, match=f"its {name} is cut short"):
        netemu.load(folder)


def test_a_live_run_is_running_and_a_copy_of_it_is_not(tmp_path):
    seen = set()

    def look(share, row):
        if row["iteration"] == 3:
            copy = shutil.copytree(tmp_path / "run", tmp_path / "copy")
            seen.add((netemu.load(tmp_path / "run").summary["status"], "live"))
            seen.add((netemu.load(copy).summary["status"], "copy"))

    execute(load_scenario(None, RUN), tmp_path / "run", progress=look)
    assert seen == {("running", "live"), ("interrupted", "copy")}
    assert [path.name for path in (tmp_path / "run").glob(".*")] == [".manifest.json"]


@pytest.mark.parametrize(
    ("wait", "killed_at", "kept"), [(0, 4, 4), (10**6, 40, 32)], ids=["slow", "quick"]
)
def test_the_run_of_a_killed_launcher_is_interrupted(wait, killed_at, kept, tmp_path):
    """Each iteration is sampled. The samples of a quick run are measured 32 at a time."""
    code = f"""
import os, pathlib, sys
from netemu import prepare
from netemu.driver import Sampling
from netemu.recording import curve, recorder
from netemu.runner import execute
from netemu.scenario.load import load_scenario
prepare.plan_sampling = lambda *_: Sampling(expected=50, count=50, growth=1)
curve._LONGEST_WAIT = recorder._CHECKPOINT_EVERY = {wait}
def die(share, row):
    if row["iteration"] == {killed_at}:
        os.kill(os.getpid(), 9)
execute(load_scenario(None, {RUN}), pathlib.Path(sys.argv[1]), progress=die)
"""
    assert python(code, tmp_path).returncode == -9
    with (tmp_path / "metrics.csv").open("a") as file:
        file.write("5,0.0")
    run = netemu.load(tmp_path)
    assert run.summary["status"] == "interrupted"
    assert "launcher was killed" in run.summary["reason"]
    assert list(run.metrics["iteration"]) == list(range(kept + 1))


def test_a_file_that_can_grow_no_more_is_named_and_the_run_is_kept(tmp_path):
    code = f"""
import resource, sys, netemu
sys.dont_write_bytecode = True
resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
netemu.run(**{RUN | {"iterations": 10**6}}, out=sys.argv[1])
"""
    assert python(code, tmp_path).returncode == 0
    run = netemu.load(tmp_path)
    assert run.summary["status"] == "failed"
    assert f"cannot write {tmp_path}/trace.csv: File too large" in run.summary["reason"]
    assert run.summary["iterations"] == run.metrics["iteration"].iloc[-1] > 50
    assert run.x.all()
    assert len(run.trace) > 100


def test_loading_imports_no_planner_and_no_engine(folder):
    code = "import sys, netemu; netemu.load(sys.argv[1]); print(*sys.modules)"
    loaded = python(code, folder).stdout.split()
    own = {name.split(".")[1] for name in loaded if name.startswith("netemu.")}
    assert own == {"errors", "loading", "metrics", "paths", "result", "runfolder", "vectors"}
    assert not {"pandas", "pydantic", "scipy", "zmq"} & set(loaded)


@pytest.mark.slow
def test_a_metric_is_added_in_one_file(folder, tmp_path):
    source = Path(netemu.__file__).parent
    registry = shutil.copytree(source, tmp_path / "netemu") / "metrics" / "registry.py"
    last = '        Metric("test_accuracy"'
    new = '        Metric("largest", "largest entry", lambda part: part.x.max((-2, -1))),\n'
    registry.write_text(registry.read_text().replace(last, new + last))
    code = f"""
import json, sys, netemu
netemu.run(**{RUN}, out="new")
run, earlier = netemu.load("new"), netemu.load(sys.argv[1])
run.report(beside=[earlier])
sweep = netemu.sweep(**{RUN}, vary={{"seed": [0]}}, jobs=1)
values = [run.summary["largest"], run.metrics["largest"].iloc[-1]]
values.append(sweep.summary["cells"][0]["largest"])
label = run.plot(measure="largest").axes[0].get_ylabel()
print(json.dumps([values, run.x.max(), label, bool(earlier.metrics["largest"].isna().all())]))
"""
    done = python(code, folder, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert done.returncode == 0, done.stderr
    values, largest, label, absent_before = json.loads(done.stdout)
    assert (values, label, absent_before) == ([largest] * 3, "largest entry", True)
