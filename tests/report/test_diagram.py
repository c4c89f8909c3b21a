"""The message diagram draws the trace's own rows, and chooses a part of a large trace."""

import base64
import re
import shutil
from collections import Counter
from pathlib import Path

import networkx as nx
import pytest

import netemu
from netemu.runfolder import trace
from netemu.testing import run
from tests.faults.bench import fault

RELEASED = Path(__file__).parents[1] / "released/folders/traced"
RING = {"topology": "ring:4", "protocol": "dsgt", "step": 0.1, "latency": "2ms", "trace": True}


def drawn(figure, label):
    return [one for one in figure.axes[0].collections if one.get_label() == label]


def arrows(figure, label):
    """Each as (time, agent's place, time, agent's place), in milliseconds."""
    paths = [path * [1e3, 1] for lines in drawn(figure, label) for path in lines.get_segments()]
    return sorted((*path[0].round(6), *path[-1].round(6)) for path in paths)


def shown_agents(figure):
    return [label.get_text() for label in figure.axes[0].get_yticklabels()]


@pytest.fixture(scope="module")
def troubled(tmp_path_factory):
    """An iteration takes 3 ms, and its message leaves after 1 ms."""
    faults = [
        {"kind": "drop", "links": ["0 -> 1"], "iteration": 100},
        {"kind": "delay", "links": ["1 -> 2"], "iteration": 101, "by": "4ms"},
        {"kind": "duplicate", "links": ["3 -> 0"], "iteration": 102, "after": "5ms"},
        fault("pause", [2], "320ms", "326ms"),
        fault("crash", [3], "330ms", "340ms"),
    ]
    folder = tmp_path_factory.mktemp("troubled")
    return netemu.run(faults=faults, engine="sim", duration="600ms", out=folder, **RING)


def test_each_mishap_is_drawn_where_and_when_it_was(troubled):
    figure = troubled.diagram(start=0.29, end="318ms")
    sent = troubled.trace.groupby("struck_by").sent.min() * 1e3
    drop, delay, twice = sent["drop"], sent["delay"], sent["duplicate"]
    assert arrows(figure, "lost") == [pytest.approx((drop, 0, drop + 1.5, 0.75))]
    assert arrows(figure, "late") == [pytest.approx((delay, 1, delay + 6, 2))]
    assert arrows(figure, "duplicate") == [pytest.approx((twice, 3, twice + 7, 0))]
    on_their_way = troubled.trace.query("sent <= 0.318 and arrived >= 0.29")
    assert len(arrows(figure, "delivered")) == len(on_their_way) - 1


def test_by_default_it_shows_the_first_fault_and_what_follows(troubled):
    figure = troubled.diagram()
    start, end = figure.axes[0].get_xlim()
    assert 0.25 < start < 0.3 and 0.34 < end < 0.4
    for label, place, span in (("paused", 2, (0.32, 0.326)), ("crashed", 3, (0.33, 0.34))):
        [bar] = drawn(figure, label)
        box = bar.get_paths()[0].get_extents()
        assert (box.x0, box.x1, box.intervaly.mean()) == pytest.approx((*span, place))


def test_it_shows_the_agents_asked_for_in_their_order(troubled):
    figure = troubled.diagram(agents=[1, "0"], end=0.31)
    assert shown_agents(figure) == ["1", "0"]
    assert {arrow[1::2] for arrow in arrows(figure, "delivered")} == {(1, 0)}


def test_of_many_agents_it_shows_those_near_the_fault():
    drop = {"kind": "drop", "links": ["20 -> 21"], "iteration": 3}
    figure = run(faults=[drop], iterations=8, **RING | {"topology": "ring:40"}).diagram()
    assert shown_agents(figure) == [str(agent) for agent in range(15, 27)]
    assert len(arrows(figure, "lost")) == 1


def test_under_sync_pacing_one_broadcast_leaves_from_one_point():
    """The trace counts from each receiver's T₀, and the slow link puts off some of those."""
    slow = {"override": [{"links": ["1 -> 2"], "latency": "30ms"}]}
    result = run(links=slow, iterations=4, **RING | {"topology": "cycle:6"})
    own = result.trace.query("sender == '1' and iteration == 2")
    assert own.sent.nunique() == 2
    leaving = Counter(arrow[:2] for arrow in arrows(result.diagram(start=-1, end=1), "delivered"))
    assert {count % 2 for count in leaving.values()} == {0}


@pytest.mark.slow
def test_the_report_has_it_for_a_traced_run_only(troubled, tmp_path):
    page = troubled.report(tmp_path / "traced.html").read_text()
    [image] = re.findall(r'base64,([^"]*)" alt="[\d,]+ messages among 4 agents', page)
    assert b">duplicate<" in base64.b64decode(image)
    untraced = run(iterations=2, **RING | {"trace": False})
    with pytest.raises(netemu.InputError, match="run it again with trace=True"):
        untraced.diagram()
    assert len(untraced.trace) == 0 and list(untraced.trace) == list(troubled.trace)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"start": 0.2, "end": 0.1}, "end must be later than start"),
        ({"start": 50}, "start is 50 s, and the run ended at 0.6 s"),
        ({"end": "soon"}, "end: 'soon' is not a quantity"),
        ({"agents": [9]}, "this run has no agent '9'"),
        ({"agents": 3}, "agents takes a list of names"),
        ({"agents": []}, "agents names nobody"),
    ],
)
def test_a_bad_choice_is_named(troubled, keywords, message):
    with pytest.raises(netemu.InputError, match=re.escape(message)):
        troubled.diagram(**keywords)


@pytest.mark.slow
def test_names_stay_text_through_the_file_and_its_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(trace, "_BLOCK_ROWS", 16)
    names = ["NA", "=1+1", "007", r"$\bad{$"]
    edges = list(zip(names, names[1:] + names[:1], strict=True))
    settings = RING | {
        "topology": nx.DiGraph(edges),
        "engine": "sim",
        "iterations": 6,
        "jitter": "1ms",
    }
    settings["faults"] = [fault("cut", [edges[2]], "3ms", "9ms")]
    saved = netemu.run(out=tmp_path / "run", **settings)
    assert saved.trace.equals(netemu.run(**settings).trace)
    assert set(shown_agents(saved.diagram(tmp_path / "names.svg"))) == set(names)


@pytest.mark.parametrize("lines", [1, 5])
def test_a_killed_run_shows_the_whole_lines_of_its_trace(lines, tmp_path):
    folder = shutil.copytree(RELEASED, tmp_path / "killed")
    summary, messages = folder / "summary.json", folder / "trace.csv"
    messages.write_text("".join(messages.read_text().splitlines(keepends=True)[:lines]) + "1,0,0.")
    with pytest.raises(netemu.InputError, match=r"trace\.csv is cut short"):
        netemu.load(folder).diagram()
    summary.write_text(summary.read_text().replace("finished", "interrupted"))
    assert len(arrows(netemu.load(folder).diagram(), "delivered")) == lines - 1


def test_a_trace_of_format_1_gets_the_schedules_origin(tmp_path):
    folder = shutil.copytree(RELEASED, tmp_path / "old")
    summary = folder / "summary.json"
    summary.write_text(summary.read_text().replace('"seconds": 0.0,', '"seconds": 0.003,'))
    old = netemu.load(folder)
    assert sorted(set(old.trace.sent)) == [-0.003, -0.002, -0.001, 0, 0.001]
    assert old.trace.arrived.equals(old.trace.sent) and old.trace.iteration.isna().all()
    assert len(arrows(old.diagram(start=-1, end=1), "delivered")) == 16
