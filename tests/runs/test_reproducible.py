"""A scenario and a seed give the same bits on every run and engine."""

import networkx as nx
import numpy as np
import pytest

import netemu
from netemu.protocols import PROTOCOLS

ROUGH = {"latency": "50ms", "jitter": "10ms", "loss": 0.2, "batch": 10, "iterations": 300}
QUICK = {"topology": "ring:4", "iterations": 60, "step": 0.1}


def final(folder):
    with np.load(folder / "final.npz") as arrays:
        return arrays["x"].tobytes(), arrays["nodes"].tolist()


@pytest.mark.parametrize("size", [QUICK, pytest.param({}, marks=pytest.mark.slow)])
def test_two_runs_and_two_engines_leave_identical_files(tmp_path, size):
    for out, engine in enumerate(["processes", "processes", "sim"]):
        netemu.run(engine=engine, out=tmp_path / str(out), **ROUGH | size)
    folders = sorted(tmp_path.iterdir())
    assert final(folders[0]) == final(folders[1]) == final(folders[2])
    for name in ("metrics.csv", "links.csv", "events.csv"):
        assert len({(folder / name).read_bytes() for folder in folders}) == 1


def test_another_seed_loses_other_messages_at_the_same_rate():
    first, second = (netemu.run(engine="sim", seed=seed, **ROUGH) for seed in (0, 1))
    assert (first.links.lost != second.links.lost).mean() > 0.8
    for summary in (first.summary, second.summary):
        sent = summary["messages_sent"]
        assert abs(summary["messages_lost"] / sent - 0.2) < 4 * np.sqrt(0.2 * 0.8 / sent)


@pytest.mark.parametrize(
    "settings",
    [
        ROUGH,
        {"duration": "3s", "latency": "7ms", "bandwidth": "1Mbit/s", "protocol": "frozen"},
        {"iterations": 50, "protocol": "pull-sum", "jitter": "1ms"},
        {"iterations": 200, "topology": "cycle:5", "faults": [{"kind": "crash", "nodes": [1]}]},
        {
            "iterations": 50,
            "topology": nx.cycle_graph(["a", "b", "=c"]),
            "data": (np.random.default_rng(0).normal(size=(30, 3)), np.arange(30) % 2),
            "protocol": PROTOCOLS["dsgt"],
        },
    ],
)
def test_a_run_folders_scenario_repeats_the_run_wherever_it_is_moved(tmp_path, settings):
    first = netemu.run(engine="sim", out=tmp_path / "first", **settings)
    moved = (tmp_path / "first").rename(tmp_path / "moved")
    again = netemu.run(moved / "scenario.toml")
    assert again.x.tobytes() == first.x.tobytes()
    assert again.metric_rows == first.metric_rows
