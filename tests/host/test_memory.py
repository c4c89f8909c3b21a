"""The memory that planning expects of a run, beside the peak that the run is seen to take."""

import tracemalloc
from importlib import import_module

import pytest

import netemu
from netemu import prepare
from netemu.plan.memory import run_bytes

BRIEF = {"step": 0.01, "iterations": 3}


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

    def start_counting(draft):
        expected.append(run_bytes(draft))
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
