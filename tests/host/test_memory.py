"""The memory that planning expects of a run, beside the peak that the run is seen to take."""

import json
import subprocess
import sys
import tracemalloc
from importlib import import_module

import pytest

import netemu
from netemu import prepare
from netemu.plan.memory import run_bytes

BRIEF = {"step": 0.01, "iterations": 3}
WIDE = {"kind": "least-squares", "rows": 2, "dimension": 100_000}
RESIDENT = """
import json, sys
import netemu
from netemu import prepare
from netemu.plan.memory import run_bytes

def size(name):
    [line] = (line for line in open("/proc/self/status") if line.startswith(name))
    return 1024 * int(line.split()[1])

def note(draft, problem):
    global expected, before
    expected, before = run_bytes(draft, problem), size("VmRSS")

prepare.require_room_for_run = note
netemu.run(**json.loads(sys.argv[1]))
print(expected, size("VmHWM") - before)
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        {"engine": "sim", "topology": "complete:50", "protocol": "dgd"},
        {"engine": "sim", "topology": "complete:25", "loss": 0.1},
        {"engine": "sim", "topology": "star:250"},
        {"engine": "arrays", "topology": "complete:300"},
        {"engine": "arrays", "topology": "ring:700", "protocol": "pull-diag", "iterations": 34},
    ],
    ids=["links", "draws", "maps", "arrays", "diagonals"],
)
def test_the_expected_memory_is_near_what_a_run_allocates(settings, monkeypatch):
    expected = []

    def start_counting(draft, problem):
        expected.append(run_bytes(draft, problem))
        tracemalloc.start()

    netemu.run(**BRIEF | settings | {"topology": "ring:3"})  # which does the imports
    import_module("scipy.sparse")  # which only a larger graph does
    # That block is never written to, so it takes no memory, but tracemalloc would count it.
    monkeypatch.setattr("netemu.arrays.run._LARGE_BLOCK", 0)
    monkeypatch.setattr(prepare, "require_room_for_run", start_counting)
    try:
        netemu.run(**BRIEF | settings)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert expected == [pytest.approx(peak, rel=0.3)]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.parametrize(
    "settings",
    [
        {"topology": "star:3500"},
        {"topology": "star:2000", "protocol": "dgd"},
        {"topology": "exponential:1000"},
        {"topology": "complete:150", "protocol": "dgd"},
        {"topology": "star:300", "problem": {"rows": 500, "dimension": 40}},
        {"topology": "cycle:16", "problem": WIDE, "protocol": "dgd"},
        {"topology": "cycle:16", "problem": WIDE, "protocol": "dsgt", "loss": 0.2},
    ],
    ids=[
        "star",
        "star without a map",
        "exponential",
        "complete",
        "much data",
        "wide",
        "wide, lossy",
    ],
)
def test_sim_takes_no_more_resident_memory_than_was_expected(settings):
    """A cgroup counts what the allocator wastes too, which tracemalloc does not see."""
    command = [sys.executable, "-c", RESIDENT, json.dumps(BRIEF | settings | {"engine": "sim"})]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    expected, taken = map(int, printed.split())
    assert taken <= expected <= 1.25 * taken
