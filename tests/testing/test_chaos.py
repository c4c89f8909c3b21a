"""The chaos search passes the built-in protocols, and catches broken ones."""

import json
import subprocess
import sys

import pytest

import netemu
from netemu.faults import KINDS
from netemu.testing import (
    ChaosFailure,
    assert_same_bits,
    assert_survives_chaos,
    run,
)
from netemu.testing.__main__ import EXACT
from netemu.testing.schedules import draw_case
from netemu.testing.shrink import shrink
from tests.testing import broken


def caught(protocol, out, **settings):
    with pytest.raises(ChaosFailure) as raised:
        assert_survives_chaos(protocol, out=out, **settings)
    return raised.value


@pytest.mark.slow
@pytest.mark.parametrize("protocol", EXACT)
def test_a_built_in_protocol_survives(protocol):
    assert_survives_chaos(protocol, schedules=3, seed=3 * EXACT.index(protocol))


def test_a_right_protocol_survives_one_schedule():
    assert_survives_chaos("dsgt", schedules=1, step=0.05, topology="complete:3")


def test_schedules_are_seeded_and_varied():
    cases = [draw_case(seed, {}) for seed in range(40)]
    assert cases[7] == draw_case(7, {})
    faults = [fault for case in cases for fault in case["faults"]]
    assert {fault["kind"] for fault in faults} == set(KINDS)
    assert {"crash", "cut"} <= {fault["kind"] for fault in faults if "until" not in fault}
    sizes = [int(case["topology.graph"].split(":")[1]) for case in cases]
    assert 16 < max(sizes) <= 30
    assert any("agents.churn" in case for case in cases)
    assert {"ring", "cycle", "waypoint"} < {case["topology.graph"].split(":")[0] for case in cases}


def test_faults_are_drawn_on_a_graph_that_is_given():
    faults = [f for seed in range(10) for f in draw_case(seed, {"topology": "ring:2"})["faults"]]
    assert {node for fault in faults for node in fault.get("nodes", ())} == {"0", "1"}


def test_shrinking_keeps_only_what_the_failure_needs():
    pause = {"kind": "pause", "nodes": ["0"], "at": "0ms", "until": "1ms"}
    crash = {"kind": "crash", "nodes": ["1", "2"], "at": "5ms", "until": "9ms"}
    case = {"links.loss": 0.2, "links.jitter": "1ms", "faults": [pause, crash, pause]}

    def fails(case):
        return "links.loss" in case and any("2" in fault["nodes"] for fault in case["faults"])

    plain = {"kind": "crash", "nodes": ["2"], "at": "0ms", "until": "4ms"}
    assert shrink(case, lambda cases: next(filter(fails, cases), None)) == {
        "links.loss": 0.2,
        "faults": [plain],
    }


@pytest.mark.slow
def test_a_bad_restart_is_caught_and_its_file_replays_it_in_another_process(tmp_path):
    failure = caught(broken.starts_at_zero, tmp_path / "found", step=0.05)
    assert len(failure.case["faults"]) == 1
    assert f"netemu run {failure.scenario}" in str(failure)
    assert "broken.py:starts_at_zero" in failure.scenario.read_text()
    replay = [sys.executable, "-m", "netemu", "run", failure.scenario, "--json", "--out", "again"]
    done = subprocess.run(replay, cwd=tmp_path, capture_output=True, check=True)
    assert json.loads(done.stdout)["verdict"] == "stalled"
    assert_same_bits(netemu.load(tmp_path / "found"), netemu.load(tmp_path / "again"))


def test_a_protocol_with_no_name_in_a_file_is_stored_beside_the_scenario(tmp_path):
    @netemu.protocol(tolerates_loss=True)
    async def idle(node):
        while True:
            yield await node.average(node.x0)

    (tmp_path / "summary.json").write_text("an earlier failure's")
    failure = caught(idle, tmp_path, step=0.1)
    assert (tmp_path / "summary.json").read_text() == "an earlier failure's"
    assert failure.case["faults"] == []
    assert netemu.run(failure.scenario).summary["verdict"] == "stalled"


@pytest.mark.slow
def test_the_command_counts_failures_and_exits_with_1(tmp_path):
    command = [sys.executable, "-m", "netemu.testing", "dsgt", "dgd", "--schedules", "2"]
    options = ["--set", "step=0.05", "--set", "topology=ring:3", "--out", tmp_path]
    done = subprocess.run([*command, *options], capture_output=True, text=True)
    assert done.returncode == 1, done.stderr
    assert done.stdout.endswith("1 of 2 schedules converged\n")
    assert (tmp_path / "1" / "scenario.toml").exists()


@pytest.mark.slow
def test_a_two_way_protocol_goes_on_with_radios_whose_ends_disagree_on_a_link():
    radios = {"topology": "waypoint:5:0.4", "two_way": True, "loss": 0.4, "burst": 2}
    drop = {"kind": "drop", "links": [[0, 2], [2, 0]], "count": 1, "at": "12648us"}
    settings = {"seed": 2015, "corrupt": 0.02, "step": 0.3, "iterations": 2000, "faults": [drop]}
    assert run(protocol="admm-tracking", **radios, **settings).summary["status"] == "finished"
