"""Memory stays flat, however long a run is and whatever its agents are doing."""

import json
import sys

import psutil
import pytest

from netemu.driver.reports import Sample
from netemu.engines.sim import simulate
from netemu.runner import execute
from netemu.testing.runs import small_scenario
from tests.faults.bench import FULL, fault, plan_of

ITERATIONS = 200_000 if FULL else 5000
WARM = 3 * ITERATIONS // 10  # iterations, by which every buffer has reached its size
MOST_GROWTH = 32 * 1024  # bytes, as in docs/faults.md: a few of the allocator's pages
AILING = [fault("pause", [1], "1s"), fault("crash", [2], "1s"), fault("slow", [3], factor=1e6)]
STATES = {
    "sync": {},
    "lossy": {"loss": 0.2, "jitter": "1ms", "duplicate": 0.1, "bandwidth": "1Gbit/s"},
    "paused, dead and slow": {"faults": AILING, "topology": "complete:5"},
}


def settings_for(state):
    return {"topology": "ring:3", "iterations": ITERATIONS, "step": 0.01} | STATES[state]


@pytest.mark.parametrize("state", STATES)
def test_the_count_of_live_objects_stays_flat(state):
    blocks = []

    def hear(report):
        if isinstance(report, Sample) and report.agent == 0 and WARM <= report.mark < ITERATIONS:
            blocks.append(sys.getallocatedblocks())

    simulate(plan_of(**settings_for(state)).bundles, hear)
    growth = blocks[-1] - blocks[0] - len(blocks)  # each count is itself a new block
    print(f"{state}: {growth} more blocks")
    assert growth < 200


@pytest.mark.slow
@pytest.mark.parametrize("state", STATES if FULL else ["paused, dead and slow"])
def test_no_process_grows(state, tmp_path):
    sizes = []

    def measure(_share, row):
        if WARM <= row["iteration"] < 0.9 * ITERATIONS:
            pids = json.loads((tmp_path / "pids.json").read_text()).values()
            sizes.append([psutil.Process(pid).memory_info().rss for pid in pids])

    wide = {"problem": {"kind": "least-squares", "dimension": 300, "rows": 2}}
    scenario = small_scenario(None, settings_for(state) | wide | {"engine": "processes"})
    assert execute(scenario, tmp_path, progress=measure).summary["status"] == "finished"
    growth = max(after - before for before, after in zip(sizes[0], sizes[-1], strict=True))
    print(f"{state}: {growth / 1024:.0f} KiB more")
    assert growth <= MOST_GROWTH
