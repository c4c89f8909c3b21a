"""What the page is told of a run folder."""

import json
import shutil
import time
from pathlib import Path

import networkx
import numpy as np
import pandas
import pytest

import netemu
from netemu.errors import InputError
from netemu.prepare import make_plan
from netemu.runfolder.lock import hold_lock
from netemu.scenario.load import load_scenario
from netemu.topology import load_graph
from netemu.topology.layout import layout
from netemu.watch.curve import GrowingCurve
from netemu.watch.events import condensed
from netemu.watch.paced import Paced
from netemu.watch.view import RunView
from tests.shell import until

RELEASED = Path(__file__).parents[1] / "released/folders"


def struck(folder):
    conditions = RunView(folder).state()["conditions"]
    return {one["state"]: one["agents"] or one["links"] for one in conditions}


def test_the_states_are_those_in_force_at_the_last_sample(faulty):
    expected = {"crashed": [1], "paused": [2], "slow": [3], "cut": [[4, 5]], "degraded": [[5, 0]]}
    assert struck(faulty) == expected


@pytest.mark.parametrize(("duration", "down"), [("30ms", [1, 0]), ("70ms", [0, 2])])
def test_a_link_is_down_when_its_trace_says_so(tmp_path, duration, down):
    rows = ["0,0,1,1", "0,1,2,1", "0,2,0,1", "0,0,2,1", "0.05,0,2,0", "0.05,1,0,1", "1,1,0,0"]
    (tmp_path / "trace.csv").write_text("\n".join(["time,source,target,up", *rows]))
    out = tmp_path / "run"
    netemu.run(engine="sim", topology=tmp_path / "trace.csv", step=0.1, duration=duration, out=out)
    assert struck(out) == {"down": [down]}


def test_the_figures_are_the_folders(faulty):
    view = RunView(faulty)
    state = view.state()
    metrics, agents, links = (
        pandas.read_csv(faulty / f"{name}.csv") for name in ("metrics", "agents", "links")
    )
    assert state["curve"]["columns"]["distance"] == pytest.approx(
        list(metrics.distance), rel=1e-12, abs=0
    )
    np.testing.assert_allclose(np.array(state["agents"]["errors"], float), agents.distance)
    drawn = zip(view.graph["senders"], view.graph["receivers"], strict=True)
    assert set(drawn) == set(zip(links.sender, links.receiver, strict=True))
    degraded = links.query("sender == 5 and receiver == 0").iloc[0]
    assert dict(view.link("5", "0"))["lost"] == f"{degraded.lost / degraded.sent:.1%}"


def test_a_folder_of_the_first_release_is_shown():
    assert struck(RELEASED / "faults") == {"missing": [3]}
    assert len(RunView(RELEASED / "faults").graph["senders"]) == 8


def test_a_very_large_graph_has_curves_alone(tmp_path):
    netemu.run(engine="arrays", protocol="gossip", topology="star:2001", iterations=2, out=tmp_path)
    view = RunView(tmp_path)
    assert view.graph is None
    assert view.state()["curve"]["columns"]["iteration"][-1] == 2


def test_a_run_whose_launcher_is_killed_stops_being_shown_as_running(faulty, tmp_path):
    copy = shutil.copytree(faulty, tmp_path / "copy")
    summary = copy / "summary.json"
    summary.write_text(json.dumps(json.loads(summary.read_text()) | {"status": "running"}))
    view = RunView(copy)
    with hold_lock(copy):
        assert view.state()["outcome"] == "running"
    until(lambda: view.state()["outcome"] == "interrupted")


def test_a_damaged_folder_is_named(faulty, tmp_path):
    copy = shutil.copytree(faulty, tmp_path / "copy")
    (copy / "network.json").write_text("{}")
    with pytest.raises(InputError, match=r"cannot read the run in .*copy"):
        RunView(copy).state()


def test_a_page_ends_with_the_files_rows_however_the_file_changes(tmp_path):
    path, held = tmp_path / "metrics.csv", {"edition": 0, "columns": {}}
    curve = GrowingCurve(path)

    def page_after(text, *, over=False):
        """The page's columns, and the number of rows that it was sent."""
        path.write_text(text)
        curve.update(over=over)
        had = held["columns"]
        sent = curve.after(held["edition"], len(had.get("time", ())))
        json.dumps(sent, allow_nan=False)
        new = sent["columns"]
        columns = {name: had.get(name, [])[: sent["first"]] + new[name] for name in new}
        held.update(edition=sent["edition"], columns=columns)
        return columns, len(new.get("time", ()))

    assert page_after("") == ({}, 0)
    assert page_after("time,a\n0,5\n1,") == ({"time": [0], "a": [5]}, 1)
    assert page_after("time,a\n0,5\n1,inf\n") == ({"time": [0, 1], "a": [5, None]}, 1)
    assert page_after("time,a,b\n0,5,\n1,6,7\n")[0] == {"time": [0, 1], "a": [5, 6], "b": [None, 7]}
    assert page_after("time,a,b\n0,5,\n1,4,7\n", over=True)[0]["a"] == [5, 4]


def test_a_burst_of_epochs_is_one_row():
    events = [(0, "epoch", "a, epoch 1f"), (5, "epoch", "b"), (5.1, "epoch", "c"), (5.2, "cut", "")]
    rows = condensed([dict(zip(("time", "event", "detail"), one, strict=True)) for one in events])
    assert [tuple(row.values()) for row in rows] == [
        (0, "epoch", "a"),
        (5.1, "epoch", "c (the last of 2)"),
        (5.2, "cut", ""),
    ]


def test_a_burst_is_told_by_the_epoch_that_most_agents_took_up():
    burst = [(5, "epoch", "0, 1, 2", "a map of 3"), (5, "epoch", "1", "a map of 4")]
    keys = "time", "event", "agents", "detail"
    [row] = condensed([dict(zip(keys, one, strict=True)) for one in burst])
    assert row["detail"] == "a map of 3 (the last of 2)"


def test_reading_takes_a_hundredth_of_the_time_however_often_pages_ask(monkeypatch):
    clock = {"now": 1.0, "cpu": 0.0}
    monkeypatch.setattr(time, "monotonic", lambda: clock["now"])
    monkeypatch.setattr(time, "thread_time", lambda: clock["cpu"])
    paced = Paced(lambda: clock.update(cpu=clock["cpu"] + 0.05), version=time.monotonic)
    for _ in range(10_000):
        clock["now"] += 0.1
        paced.get()
    assert clock["cpu"] == pytest.approx(10, rel=0.05)


def test_a_run_that_mostly_sleeps_is_sampled_each_second():
    settings = {"topology": "ring:3", "latency": "50ms", "duration": "10min", "step": 0.1}
    timing = make_plan(load_scenario(None, settings | {"clock": "wall"})).timing
    mark = timing.sampling.expected // 2
    seconds = (timing.time_of(timing.sampling.after(mark)) - timing.time_of(mark)) / 1e9
    assert seconds == pytest.approx(1, rel=0.1)


@pytest.mark.parametrize("name", ["star:12", "random:20:0.15", "random:50:0.08"])
def test_the_layout_keeps_to_the_hops_as_well_as_networkx_does(name):
    graph = load_graph(name)
    links = networkx.Graph(graph.edges)
    nodes = range(len(links))
    pairs = np.triu_indices(len(links), 1)
    hops = networkx.floyd_warshall_numpy(links, nodes)[pairs]

    def stress(points):
        ratios = np.linalg.norm(points[:, None] - points, axis=2)[pairs] / hops
        return 1 - ratios.mean() ** 2 / (ratios**2).mean()  # at the best scale

    theirs = networkx.kamada_kawai_layout(links)
    assert stress(layout(graph)) < 1.1 * stress(np.array([theirs[node] for node in nodes]))
