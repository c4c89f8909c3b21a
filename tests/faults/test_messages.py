"""Faults on chosen messages, as the trace and the protocol itself see them."""

import csv
import re
from collections import Counter

import numpy as np
import pytest

import netemu
from netemu.driver.reports import TracedMessage
from netemu.errors import BadFrame
from netemu.network import Frame, Link
from netemu.network.stamp import pack_stamp, read_stamp, split_stamp
from netemu.testing import assert_same_bits, run
from tests.faults.bench import plan_of

RING = {"topology": "ring:3", "step": 0.1, "iterations": 12, "latency": "2ms", "trace": True}
LINK = {"links": ["0 -> 1"]}


def struck(result, *columns):
    rows = result.trace.query("struck_by != ''")
    return sorted(rows[list(columns)].itertuples(index=False, name=None))


def test_a_new_process_that_repeats_a_serial_number_is_not_traced_as_struck():
    plan = plan_of(**RING, faults=[{"kind": "drop", "count": 1}])
    link = Link(plan.bundles[0].links[0], 0, reliable=False)
    link.begin(0)
    frames = [Frame(link.sender, 7, sent, sent) for sent in (1, 2)]
    traced = [TracedMessage.of(link, frame, link.carry(frame)) for frame in frames]
    assert [message.struck_by for message in traced] == ["drop", ""]


def test_the_protocol_misses_just_the_message_that_the_trace_names():
    missed = []

    @netemu.protocol(tolerates_loss=True)
    async def chatter(node):
        while True:
            if node.iteration % 2:
                yield node.x0  # a local step, so that iterations cannot be told by counting frames
            for channel in (None, "vote", None):
                heard = await node.broadcast(node.iteration, channel=channel)
                if not heard:
                    missed.append((node.id, node.iteration, channel))
            yield node.x0

    drop = {"kind": "drop", **LINK, "iteration": 6, "channel": "vote"}
    result = run(protocol=chatter, faults=[drop], **RING)
    assert missed == [(1, 6, "vote")]
    assert struck(result, "sender", "iteration", "channel", "fate") == [("0", 6, "vote", "lost")]
    assert result.summary["messages_lost"] == 1
    own = result.trace.query("sender == '0' and channel != ''")
    assert list(own.channel[:6]) == ["0", "vote", "1"] * 2
    assert list(own.iteration[:12:3]) == [0, 2, 4, 6]


@pytest.mark.parametrize("pacing", ["sync", "async"])
@pytest.mark.parametrize("by_time", [True, False])
def test_a_row_of_the_trace_is_enough_to_aim_at_its_message(pacing, by_time, tmp_path):
    settings = RING | {"jitter": "1ms", "pacing": pacing, "engine": "sim"}
    netemu.run(out=tmp_path / "calm", **settings)
    with (tmp_path / "calm/trace.csv").open() as file:
        row = [row for row in csv.DictReader(file) if row["receiver"] == "2"][-7]
    aim = {"iteration": row["iteration"], "channel": row["channel"]}
    if by_time:
        aim = {"at": row["sent"] + "s", "count": 1}
    fault = {"kind": "delay", "by": "7ms", "links": [[row["sender"], row["receiver"]]], **aim}
    result = netemu.run(faults=[fault], out=tmp_path / "struck", **settings)
    [(*which, sent, arrived)] = struck(result, "iteration", "channel", "sent", "arrived")
    assert which == [int(row["iteration"]), row["channel"]]
    assert sent == float(row["sent"])
    assert arrived == pytest.approx(float(row["arrived"]) + 0.007, abs=1e-12)
    assert_same_bits(result, netemu.run(tmp_path / "struck/scenario.toml"))


def test_a_drop_leaves_the_fates_of_other_messages_alone():
    lossy = RING | {"links": {"loss": 0.3, "duplicate": 0.3}, "jitter": "1ms", "iterations": 30}
    before = run(**lossy).trace
    after = run(faults=[{"kind": "drop", "iteration": "3-5"}], **lossy).trace
    chosen = before.iteration.between(3, 5).fillna(False)
    assert chosen.sum() == 3 * 3 * 2
    assert (after.fate[chosen] == "lost").all()
    assert after[~chosen].equals(before[~chosen])


def test_overlapping_faults_all_apply_and_each_link_has_its_own_count():
    faults = [
        {"kind": "delay", "by": "1ms", "count": 2, "nodes": [0]},
        {"kind": "delay", "by": "5ms", "count": 1, **LINK},
        {"kind": "duplicate", "after": "9ms", "count": 1, **LINK},
    ]
    result = run(faults=faults, **RING)
    seen = [
        (sender, round(1e3 * (first - sent)), round(1e3 * (last - sent)))
        for sender, sent, first, last in struck(result, "sender", "sent", "arrived", "last_arrived")
    ]
    assert seen == [("0", 7, 16), ("0", 3, 3), ("2", 3, 3), ("2", 3, 3)]
    assert (result.links["duplicated"].sum(), result.links.late.sum()) == (1, 4)


def test_under_sync_pacing_a_dropped_message_is_sent_again():
    drop = {"kind": "drop", **LINK, "iteration": 4, "channel": 0}
    with pytest.raises(netemu.InputError, match=r'set links\.recovery="retransmit"'):
        run(faults=[drop], pacing="sync", **RING)
    calm = run(pacing="sync", **RING)
    result = run(faults=[drop], pacing="sync", recovery="retransmit", **RING)
    [(sent, arrived)] = struck(result, "sent", "arrived")
    assert arrived - sent == pytest.approx(3 * 0.002)
    assert (result.x == calm.x).all()
    assert result.summary["messages_lost"] == 1


def test_a_fault_from_the_start_meets_a_sender_that_began_before_its_listener():
    slow = {"override": [{"links": ["1 -> 2"], "latency": "30ms"}]}
    fault = {"kind": "duplicate", "iteration": 0, "channel": 0}
    result = run(faults=[fault], links=slow, pacing="sync", **RING | {"topology": "cycle:6"})
    assert min(struck(result, "sent")) < (0,)
    assert len(struck(result, "sent")) == 12


def test_a_drop_takes_every_slice_of_a_long_message():
    settings = RING | {"protocol": "dsgt", "dimension": 100, "links": {"mtu": 300, "loss": 1e-9}}
    result = run(faults=[{"kind": "drop", **LINK, "iteration": 5, "count": 1}], **settings)
    assert struck(result, "fate") == [("lost",)]
    assert result.summary["messages_lost"] >= 8 * 100 / 300


@pytest.mark.slow
def test_the_optimum_is_reached_through_all_three():
    faults = [
        {"kind": "drop", "count": 3, "every": "20ms"},
        {"kind": "delay", "by": "15ms", "channel": 1, "nodes": [1]},
        {"kind": "duplicate", "after": "30ms"},
    ]
    result = run(faults=faults, topology="cycle:4", latency="2ms", step=0.1, iterations=900)
    assert result.summary["distance"] < 1e-8
    assert result.links[["lost", "late", "duplicated"]].sum().min() > 1000


def test_stamps_change_nothing_that_is_computed_or_charged():
    lossy = RING | {"loss": 0.2, "bandwidth": "1Mbit/s"}
    plain, stamped = run(**lossy | {"trace": False}), run(**lossy)
    assert_same_bits(plain, stamped)
    assert plain.links.equals(stamped.links)


@pytest.mark.slow
@pytest.mark.parametrize("pacing", ["sync", "async"])
def test_real_processes_give_the_same_bits_and_the_same_trace(pacing):
    faults = [
        {"kind": "drop", "channel": 1, "count": 1, "every": "15ms"},
        {"kind": "delay", "by": "6ms", "iteration": "2-4", "nodes": [1]},
        {"kind": "duplicate", "after": "3ms", **LINK},
    ]
    settings = RING | {"faults": faults, "pacing": pacing, "jitter": "1ms"}
    settings["recovery"] = "retransmit" if pacing == "sync" else "sums"
    sim, real = (netemu.run(engine=engine, **settings) for engine in ("sim", "processes"))
    assert_same_bits(sim, real)
    columns = list(sim.trace)
    assert sim.trace.sort_values(columns, ignore_index=True).equals(
        real.trace.sort_values(columns, ignore_index=True)
    )
    assert {"drop", "delay", "duplicate"} == set(" ".join(sim.trace.struck_by).split())


@pytest.mark.slow
@pytest.mark.parametrize("transport", ["zmq", "udp"])
def test_on_the_wall_clock_a_message_is_chosen_too(transport):
    drop = {"kind": "drop", **LINK, "iteration": 5, "channel": 1, "count": 1}
    links = {"transport": transport}
    result = netemu.run(faults=[drop], clock="wall", links=links, **RING | {"iterations": 60})
    assert struck(result, "iteration", "channel", "fate") == [(5, "1", "lost")]
    assert result.summary["bad_frames"] == 0


def test_a_fault_that_strikes_nothing_is_noted():
    faults = [{"kind": "drop", "channel": 0, "count": 1}, {"kind": "drop", "channel": "typo"}]
    notes = run(faults=faults, **RING | {"trace": False}).summary["notes"]
    assert [note.partition(";")[0] for note in notes] == ["faults[2] struck no message"]


def test_arrays_refuses_and_names_sim():
    with pytest.raises(netemu.InputError, match="does not emulate faults; use --engine sim"):
        netemu.run(engine="arrays", faults=[{"kind": "duplicate", "count": 1}], step=0.1)


@pytest.mark.parametrize(
    ("targets", "edges"),
    [
        ({}, {(0, 1), (1, 2), (2, 3), (3, 0)}),
        ({"nodes": [1]}, {(0, 1), (1, 2)}),
        ({"nodes": [1], "links": ["3 -> 0"]}, {(0, 1), (1, 2), (3, 0)}),
    ],
)
def test_a_degrade_strikes_its_links_and_those_of_its_nodes_or_else_all(targets, edges):
    degrade = {"kind": "degrade", "latency": "5ms", **targets}
    links = run(faults=[degrade], topology="ring:4", step=0.1, iterations=20).links
    slow = links[links.delay_median == 0.005]
    assert set(zip(slow.sender.map(int), slow.receiver.map(int), strict=True)) == edges


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"kind": "drop"}, ": a drop fault needs iteration, channel or count"),
        ({"kind": "delay"}, ": a delay fault needs by"),
        ({"kind": "delay", "by": 3}, ".by: 3 needs a unit"),
        ({"kind": "drop", "count": 1, "by": "1s"}, ": a drop fault takes no by"),
        ({"kind": "drop", "count": 0}, ".count: input should be greater than or equal to 1"),
        ({"kind": "drop", "iteration": -1}, ".iteration: -1 is not an iteration"),
        ({"kind": "drop", "iteration": 1.5}, ".iteration: 1.5 is not an iteration"),
        ({"kind": "drop", "iteration": "9-3"}, ".iteration: the range 9-3 ends before it begins"),
        ({"kind": "drop", "channel": [0]}, ".channel: [0] is neither a channel's name"),
        ({"kind": "drop", "count": 1, "links": []}, ": links is empty"),
        ({"kind": "degrade", "loss": 0.1, "nodes": []}, ": nodes is empty"),
    ],
)
def test_a_bad_entry_is_named(entry, message):
    with pytest.raises(netemu.InputError, match=re.escape(f"faults[1]{message}")):
        plan_of(faults=[entry])


def test_numbers_may_come_from_a_data_frame():
    entry = {"kind": "drop", "iteration": np.float64(7), "channel": np.float64(1)}
    [rule] = plan_of(faults=[entry]).network.rules
    assert (rule.iterations, rule.channel) == ((7, 7), "1")


def test_a_stamp_that_is_cut_short_is_a_bad_frame():
    stamp = pack_stamp(2**40, "größe")
    assert split_stamp(stamp + b"rows") == (stamp, b"rows")
    assert read_stamp(stamp) == (2**40, "größe")
    for length in range(1, len(stamp)):
        with pytest.raises(BadFrame):
            split_stamp(stamp[:length])


def test_a_raw_exchange_gets_the_copy_of_just_the_addressed_message():
    heard = Counter()
    rehearsed = 2  # iterations, which the plan has also run

    @netemu.protocol(tolerates_loss=True)
    async def whisper(node):
        while True:
            mail = {other: node.iteration for other in node.row if other != node.id}
            for sender, iteration in await node.send_raw(mail, channel="mail"):
                heard[sender, node.id, iteration] += iteration >= rehearsed
            yield node.x0

    twice = {"kind": "duplicate", **LINK, "iteration": 4, "channel": "mail", "after": "5ms"}
    run(protocol=whisper, faults=[twice], **RING | {"topology": "cycle:3"})
    assert {message: count for message, count in heard.items() if count > 1} == {(0, 1, 4): 2}
