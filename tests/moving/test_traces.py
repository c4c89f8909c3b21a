"""Traces as graphs: reading them, and replaying them window by window."""

import gzip
import tracemalloc

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import netemu
from netemu import InputError
from netemu.network import LinkModel
from netemu.network.trace import Replay
from netemu.testing import run
from netemu.topology import load_graph
from netemu.units import SECOND
from tests.faults.bench import FULL, fault

PAIR = "time,source,target,up\n0,a,b,1\n0,b,a,1\n"
WINDOWS = pd.DataFrame(
    {
        "time": [0, 0, 1, 2, 3],
        "source": [1, 0, 0, 0, 0],
        "target": [0, 1, 1, 1, 1],
        "loss": [0, 0.1, 0.5, 1, None],
        "latency_us": [0, 100, 300, 0, 700],
    }
)


@pytest.fixture
def read(tmp_path):
    def read(text, name="moving.csv", **keys):
        (tmp_path / name).write_text(text)
        return load_graph(tmp_path / name, **keys)

    return read


def states(graph, sender, receiver, seconds):
    """The link's model, or None, at each of these times."""
    edge = graph.names.index(sender), graph.names.index(receiver)
    replay = Replay(graph.traces[edge], LinkModel(), ())
    replay.begin(0)
    return [replay.at(round(time * SECOND)) for time in seconds]


def ups(*link_and_times):
    return "".join("1" if model else "0" for model in states(*link_and_times))


def messages(result, sender="0"):
    rows = result.trace[result.trace.sender == sender]
    rows = rows.assign(time=rows.sent)
    return rows[rows.time >= 0]


def test_a_link_is_down_before_its_first_row_and_the_trace_loops(read):
    graph = read("time,source,target,up\n10,b,a,1\n12,a,b,0\n11,a,b,1\n13,a,b,1\n")
    assert ups(graph, "a", "b", np.arange(8) + 0.5) == "01010101"
    assert ups(graph, "b", "a", np.arange(8) + 0.5) == "11111111"


@pytest.mark.parametrize(
    ("heading", "times"),
    [
        ("time", ("0", "60", "120")),
        ("Time (ms)", ("5", "60005", "120005")),
        ("t", ("0s", "1min", "120000 ms")),
        ("timestamp", ("1700000000", "1700000060", "1700000120")),
        ("time", ("23:00:00", "23:01:00", "23:02:00")),
        ("date", ("2024-01-31 23:59:00", "2024-02-01T00:00:00Z", "2024-02-01T01:01:00+01:00")),
    ],
)
def test_times_may_be_numbers_quantities_or_dates(read, heading, times):
    rows = "".join(f"{time},a,b,{up}\n" for time, up in zip(times, "101", strict=True))
    graph = read(f"{heading},source,target,up\n{rows}", two_way=True, time_scale=60)
    assert graph.period == 3 * SECOND
    assert ups(graph, "b", "a", [0.99, 1, 1.99, 2]) == "1001"


def test_times_of_day_may_be_unsorted_or_far_apart(read):
    for times, flags, hours in (("09 01 17", "110", [0, 16]), ("01 23 02", "101", [0, 22])):
        rows = zip(times.split(), flags, strict=True)
        text = "".join(f"{hour}:00:00,a,b,{up}\n" for hour, up in rows)
        graph = read(f"time,source,target,up\n{text}", two_way=True, time_scale=3600)
        assert ups(graph, "a", "b", hours) == "10"


def test_numbers_may_have_a_decimal_comma(read):
    graph = read("time;source;target;latency\n0;a;b;1.200,5\n0,5;a;b;2\n", two_way=True)
    assert [m.latency for m in states(graph, "a", "b", [0.4, 0.5])] == [1_200_500_000, 2_000_000]


def test_any_link_setting_may_be_traced(read):
    graph = read(
        "time,source,target,bandwidth_mbps,burst,distribution,pdr\n"
        "0,a,b,2,3,pareto,75%\n1,a,b,0,,,1\n2,a,b,,,,1\n3,a,b,1,,,0.05\n",
        two_way=True,
        min_delivery=0.1,
    )
    first = LinkModel(bandwidth=2e6, burst=3, distribution="pareto", loss=0.25)
    assert states(graph, "a", "b", range(4)) == [first, None, LinkModel(), None]


def test_a_contact_joins_two_agents_both_ways_for_one_slot(read):
    text = "20 1 2\n40 2 1\n40 2 3\n100 1 2\n"
    for graph in (
        read(text, "tij.txt", columns=["time", "source", "target"]),
        read(f"t i j\n{text}"),
    ):
        assert graph.names == ("1", "2", "3")
        assert ups(graph, "2", "1", range(10, 130, 20)) == "110011"
        assert ups(graph, "3", "2", range(10, 130, 20)) == "010000"


def test_no_contact_is_compressed_away(read):
    graph = read("t i j\n0 1 2\n2 1 2\n20 2 3\n21 1 2\n", time_scale=1000)
    assert ups(graph, "1", "2", (np.arange(7) + 0.5) / 1000) == "1111100"


def test_a_contact_list_with_no_header_is_not_taken_for_edges(read):
    with pytest.raises(InputError, match=r"contacts.*time,source,target"):
        read("20 1 2\n20 2 3\n40 3 1\n60 1 3\n", "tij.txt", edge_value="ignore")


def test_a_k7_file(tmp_path):
    path = tmp_path / "site.k7.gz"
    rows = ["00.0,0,1,11,-70,0.9", "00.0,1,0,11,-70,1.0", "30.0,0,1,12,-80,0.5"]
    text = '{"node_count": 2}\ndatetime,src,dst,channel,mean_rssi,pdr\n'
    path.write_bytes(
        gzip.compress((text + "".join(f"2018-01-11T16:32:{r}\n" for r in rows)).encode())
    )
    losses = [model.loss for model in states(load_graph(path), "0", "1", [0, 29, 30, 60])]
    assert losses == pytest.approx([0.1, 0.1, 0.5, 0.1])


def test_radios_hear_those_whose_range_they_are_in(read):
    places = [(0, "a", 0, 0, 5), (0, "b", 3, 4, 2), (1, "b", -1, 1, 2), (2, "a", 9, 9, 5)]
    graph = load_graph(pd.DataFrame(places, columns=["time", "node", "x", "y", "range"]))
    assert (ups(graph, "a", "b", range(3)), ups(graph, "b", "a", range(3))) == ("110", "010")
    text = "time,node,x,y\n" + "".join(",".join(map(str, row[:4])) + "\n" for row in places)
    assert ups(read(text, range=2), "a", "b", range(3)) == "010"


def test_a_function_of_time_may_give_graphs_or_edges():
    def moving(t):
        return (
            nx.Graph([(0, 1, {"latency": "5ms"})]) if t < 1 else [(1, 2), (2, 0)] if t < 2 else []
        )

    graph = load_graph(moving, sample_every=SECOND // 2, loop_after=3 * SECOND)
    assert states(graph, "1", "0", [0.9, 1]) == [LinkModel(latency=5_000_000), None]
    assert ups(graph, "2", "0", range(6)) == "010010"


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        (PAIR + "soon,a,b,1\n", {}, "line 4: time 'soon' is not a number"),
        (PAIR + ",a,b,1\n", {}, "line 4: time is missing"),
        (PAIR + "01/02/2024,a,b,1\n", {}, "line 4: .*write dates as in"),
        ("date,source,target,up\n45304.5,a,b,1\n", {}, "line 2: time '45304.5' is not a date"),
        ("t,i,j\n23:59:59,a,b\n00:00:01,a,b\n", {}, "line 3: time '00:00:01' .* next day"),
        ("t,i,j,up\n0,a,b,1\n1,b,a,0\n", {"two_way": True}, "line 3: .* ends in one order"),
        (
            "t,i,j,loss,op\n0,a,b,0,add\n1,a,b,0,remove\n",
            {},
            "'op' seems to say when links go down",
        ),
        (PAIR + "1,a,b,2\n", {}, "line 4: up '2' is neither 1 nor 0"),
        (PAIR + "1,a,,1\n", {}, "line 4: target is missing"),
        ("time,source,target,loss\n0,a,b,0\n1,b,a,20\n", {}, "line 3: loss .* not a share"),
        ("time,source,target,delay\n0,a,b,1\n1,b,a,-2\n", {}, "line 3: latency -2 is negative"),
        ("time,source,target,bw\n0,a,b,5\n", {}, "line 2: bandwidth 5 has no unit"),
        ("time,source,target,rssi\n0,a,b,-70\n", {}, "could mean several things"),
        ("source,target,time\na,b,3\nb,a,4\n", {"edge_value": "latency"}, 'time="latency"'),
        ("time,node,x,y\n0,a,0,0\n0,b,1,1\n", {}, "topology.range"),
        ("time,node,x,y\n0,a,0,0\n0,b,far,1\n", {"range": 1}, "line 3: x 'far'"),
        ("time,source,target,up\n0,a,b,1\n0,b,a,0\n", {}, "not strongly connected"),
        ("time,source,target,event\n0,a,b,up\n1,a,b,down\n", {}, "'event' seems to say when"),
        ("time,source,target,end\n10:00:00,a,b,10:30:00\n", {}, "'end' seems to say when"),
        ("timestamp,source,target\n1700000000000,a,b\n", {}, "line 2: .*too large for seconds"),
        ("a,b\nb,a\n", {"time_scale": 2}, "has no column of times"),
    ],
)
def test_a_bad_trace_is_refused_with_its_line(read, text, keys, message):
    with pytest.raises(InputError, match=message):
        read(text, **keys)


def test_replayed_loss_and_delay_match_the_trace_window_by_window():
    settings = {"protocol": "gossip", "compute": 0, "window": "1ms", "timeout": "never"}
    sent = messages(run(graph=WINDOWS, loss=0.25, duration="5s", trace=True, **settings))
    windows = sent.assign(delay=sent.arrived - sent.sent).groupby(np.floor(sent.time + 1e-9))
    lost = windows.fate.agg(lambda fates: (fates == "lost").mean()).to_numpy()[:5]
    assert lost == pytest.approx([0.1, 0.5, 1, 0.25, 0.1], abs=0.04)
    delays = windows.delay.mean().to_numpy()[:5]
    assert delays == pytest.approx([1e-4, 3e-4, np.nan, 7e-4, 1e-4], nan_ok=True)


def test_a_fault_and_an_override_beat_the_trace():
    settings = {"graph": WINDOWS, "time_scale": 10, "duration": "200ms", "step": 0.1, "trace": True}
    mended = fault("degrade", [[0, 1]], "100ms", loss=0)
    sent = messages(
        run(faults=[mended], override=[{"links": [[0, 1]], "latency": "2us"}], **settings)
    )
    assert (sent[sent.time < 0.1].fate == "lost").any()
    assert (sent[sent.time.between(0.1001, 0.199)].fate == "delivered").all()
    assert (sent.arrived - sent.sent).dropna().to_numpy() == pytest.approx(2e-6)


def test_the_folder_of_a_trace_from_memory_repeats_its_run(tmp_path):
    first = run(graph=WINDOWS, time_scale=70, step=0.1, iterations=200, out=tmp_path / "run")
    assert netemu.run(tmp_path / "run/scenario.toml").x.tobytes() == first.x.tobytes()


def test_a_run_that_ends_before_its_trace_has_joined_the_agents_says_so():
    late = pd.DataFrame({"time": [0, 60], "source": [0, 1], "target": [1, 2]})
    (note,) = [n for n in run(graph=late, step=0.1, iterations=9).summary["notes"] if "ended" in n]
    assert "topology.time_scale" in note


@pytest.mark.slow
def test_memory_grows_in_proportion_to_a_trace(tmp_path):
    def peak(rows):
        rng = np.random.default_rng(0)
        ends = {end: rng.integers(20, size=rows) for end in ("source", "target")}
        table = pd.DataFrame({"time": np.arange(rows) / 10, **ends, "loss": rng.random(rows)})
        table.to_csv(tmp_path / "long.csv", index=False)
        tracemalloc.start()
        graph = load_graph(tmp_path / "long.csv")
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert sum(len(t.times) for t in graph.traces.values()) == sum(table.source != table.target)
        return most

    rows = 1_000_000 if FULL else 100_000
    peak(1000)  # for the imports
    assert peak(rows) < 5 * peak(rows // 4)


def test_with_two_way_a_link_is_up_whenever_either_direction_is(read):
    rows = "0,a,b,1,0.1\n1,b,a,1,0.2\n2,b,a,0,\n3,a,b,0,\n4,b,a,1,0.3\n"
    graph = read("time,source,target,up,loss\n" + rows, two_way=True)

    def losses(*link):
        return [model and model.loss for model in states(graph, *link, range(5))]

    assert losses("a", "b") == [0.1, 0.1, 0.1, None, 0.3]
    assert losses("b", "a") == [0.1, 0.2, 0.1, None, 0.3]
