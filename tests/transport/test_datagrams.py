"""Frames as sealed datagrams: what gets through, and what must not."""

import time
from collections import Counter

import numpy as np
import pytest

import netemu
from netemu import InputError
from netemu.errors import BadFrame
from netemu.network import FINISHED, Frame
from netemu.network.packets import DATAGRAM_OVERHEAD
from netemu.transport.clock import RunClock
from netemu.transport.messages import Start
from netemu.transport.udp.keys import make_link_keys
from netemu.transport.udp.sealing import Sealer
from netemu.units import SECOND
from tests.faults.bench import plan_of
from tests.transport.wire import (
    KEY,
    ROOM,
    SENDER,
    SLICED,
    WHOLE,
    datagrams_of,
    frame_of,
    frames_from,
    new_inbox,
)


@pytest.mark.parametrize("tag", [WHOLE, SLICED])
@pytest.mark.parametrize("numbers", [0, 1, 10, 11, 95])
@pytest.mark.parametrize("rows", [b"", b"r" * 5, b"r" * 200])
def test_a_frame_comes_back_from_packets_that_fit_the_mtu(tag, numbers, rows):
    frame = frame_of(7, numbers, tag, rows)
    for turn in range(4):
        datagrams = datagrams_of(frame, turn=turn)
        assert frames_from(datagrams) == [frame]
        assert max(map(len, datagrams)) + 48 <= ROOM + DATAGRAM_OVERHEAD


def test_the_last_frame_of_a_driver_keeps_its_promise():
    frame = Frame(SENDER, 5, 9, FINISHED)
    assert frames_from(datagrams_of(frame)) == [frame]


def test_a_lost_packet_costs_one_slice_or_else_the_whole_message():
    sealer = Sealer(SENDER, KEY)
    sliced, whole = (
        datagrams_of(frame_of(k, 30, tag), sealer) for k, tag in enumerate((SLICED, WHOLE))
    )
    del sliced[1], whole[1]
    first, last = frames_from([*sliced, *whole, *datagrams_of(frame_of(2), sealer)])
    expected = np.arange(1.0, 31)
    expected[10:20] = np.nan
    assert np.array_equal(np.frombuffer(first.payload.body), expected, equal_nan=True)
    assert last == frame_of(2)


def test_a_queue_that_drops_the_end_of_every_burst_starves_no_slice():
    sealer, inbox, came = Sealer(SENDER, KEY), new_inbox(), Counter()
    for turn in range(101):
        kept = datagrams_of(frame_of(turn, 200, SLICED), sealer, turn)[:5]
        for frame in frames_from(kept, inbox):
            came.update(np.flatnonzero(np.isfinite(np.frombuffer(frame.payload.body))).tolist())
    assert len(came) == 200
    assert min(came.values()) >= 20  # of the 25 that are each one's share


def test_short_frames_may_overtake_each_other():
    sealer = Sealer(SENDER, KEY)
    datagrams = [datagrams_of(frame_of(sent), sealer)[0] for sent in range(3)]
    assert [frame.sent for frame in frames_from(reversed(datagrams))] == [2, 1, 0]


def test_a_datagram_with_any_bit_changed_is_refused_and_leaves_no_trace():
    (datagram,), inbox = datagrams_of(frame_of(1)), new_inbox()
    for bit in range(8 * len(datagram)):
        with pytest.raises(BadFrame):
            inbox.take((int.from_bytes(datagram) ^ 1 << bit).to_bytes(len(datagram)))
    assert frames_from([datagram], inbox) == [frame_of(1)]


def test_a_strangers_key_is_refused():
    with pytest.raises(BadFrame, match="keys differ"):
        frames_from(datagrams_of(frame_of(1), Sealer(SENDER, bytes(32))))


def test_no_datagram_is_taken_twice_even_across_a_restart_of_its_sender():
    inbox, seen = new_inbox(), []
    for life in range(3):
        sealer = Sealer(SENDER, KEY)
        for sent in range(2000 * life, 2000 * life + 1100):
            seen += datagrams_of(frame_of(sent), sealer)
            assert frames_from(seen[-1:], inbox) == [frame_of(sent)]
    for datagram in seen:
        with pytest.raises(BadFrame, match=r"come before|earlier life"):
            inbox.take(datagram)


def test_a_second_life_encrypts_the_same_frame_with_another_key_stream():
    first, second = (datagrams_of(frame_of(1, 9))[0][24:] for _ in range(2))
    assert sum(a == b for a, b in zip(first, second, strict=True)) < 10


def test_each_link_has_a_key_that_only_its_ends_hold():
    keys = make_link_keys(plan_of(topology="cycle:3").bundles)
    for receiver, own in enumerate(keys):
        assert all(keys[sender].listeners[receiver] == key for sender, key in own.senders.items())
    assert len({key for own in keys for key in own.senders.values()}) == 6


def test_with_an_observer_a_datagram_must_name_the_run():
    clock = RunClock(Start(time.time_ns(), 0), stop=SECOND)
    clock.check_run(clock.began, 0)
    with pytest.raises(BadFrame, match="another run"):
        clock.check_run(clock.began - 1, 0)
    clock.hear(SECOND)
    assert clock.leapt == 0


def unobserved_clock(age=0):
    return RunClock(Start(time.time_ns() - age, age, unobserved=True), stop=600 * SECOND)


def test_with_no_observer_the_clock_follows_frames_whatever_the_calendars_say():
    now = time.time_ns()
    clock = unobserved_clock(age=10 * SECOND)
    for skew in (-9 * SECOND, 9 * SECOND):
        clock.check_run(now + skew - 300 * SECOND, 300 * SECOND)
    clock.hear(300 * SECOND)
    clock.hear(200 * SECOND)
    assert 300 * SECOND <= clock.now() < 360 * SECOND
    with pytest.raises(BadFrame, match="clock is over 60 s"):
        clock.check_run(now - 400 * SECOND, 300 * SECOND)


@pytest.mark.parametrize("sent", [300 * SECOND, 600 * SECOND])
def test_with_no_observer_a_run_that_stopped_a_moment_ago_cannot_be_replayed(sent):
    stopped = time.time_ns() - SECOND
    clock = unobserved_clock()
    clock.hear(20 * SECOND)
    with pytest.raises(BadFrame, match="before this node began"):
        clock.check_run(stopped - sent, sent)


def test_a_sender_that_has_been_heard_shuts_out_its_earlier_runs_whatever_its_calendar():
    inbox = new_inbox(unobserved_clock().check_run)
    fast = time.time_ns() + 30 * SECOND
    replayed = datagrams_of(frame_of(300 * SECOND), began=fast - 305 * SECOND)
    assert frames_from(datagrams_of(frame_of(1), began=fast), inbox) == [frame_of(1)]
    with pytest.raises(BadFrame, match="earlier life"):
        frames_from(replayed, inbox)


def test_with_no_observer_a_host_that_has_slept_is_heard_again(monkeypatch):
    sleeper, listener = unobserved_clock(), unobserved_clock()
    calendar = time.time_ns
    monkeypatch.setattr(time, "time_ns", lambda: calendar() + 100 * SECOND)
    sleeper.hear(100 * SECOND)  # its steady clock stood still
    listener.check_run(sleeper.began, sleeper.now())
    assert sleeper.began + sleeper.now() == pytest.approx(time.time_ns(), rel=0, abs=10 * SECOND)


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"engine": "sim"}, "use --engine processes"),
        ({"clock": "virtual"}, "use --clock wall"),
        ({"recovery": "retransmit"}, "no way back"),
        ({"protocol": "frsd"}, "sync pacing waits"),
        ({"mtu": 100}, "at least 256"),
    ],
)
def test_what_udp_cannot_carry_is_refused(settings, complaint):
    with pytest.raises(InputError, match=complaint):
        netemu.run(topology="ring:3", transport="udp", step=0.1, **settings)


def test_processes_on_udp_mix_long_messages_in_slices():
    run = netemu.run(
        topology="ring:3", transport="udp", loss=0.2, dimension=400, l2=1, step=0.1, duration="1.5s"
    )
    summary = run.summary
    assert (summary["clock"], summary["bad_frames"], summary["parts"]) == ("wall", 0, [])
    assert summary["distance"] < 0.1 * run.metric_rows[0]["distance"]
    assert summary["messages_lost"] / summary["messages_sent"] == pytest.approx(0.2, abs=0.05)
