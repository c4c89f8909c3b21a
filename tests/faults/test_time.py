"""Pacing, and the promises that the virtual clock runs on."""

from random import Random

import numpy as np
import pytest

from netemu import InputError
from netemu.driver.reports import Ended, EpochBegan, Sample
from netemu.testing import assert_reaches_optimum, run
from netemu.units import NEVER
from tests.faults.bench import drive, drivers_of, fault, plan_of

MS = 1_000_000
PAIR = {"topology": "ring:2", "protocol": "dsgt", "step": 0.1}
TEN_MS = {"topology": "ring:3", "protocol": "dsgt", "latency": "9ms", "duration": "600ms"}


def seconds_an_iteration(**settings):
    first, second = (run(iterations=n, **settings).summary["emulated_seconds"] for n in (20, 40))
    return (second - first) / 20


def test_sync_pacing_waits_for_the_latest_arrival():
    slow_link = {"latency": "10ms", "override": [{"links": [[0, 1]], "latency": "30ms"}]}
    assert seconds_an_iteration(links=slow_link, **PAIR) == pytest.approx(
        (0.030 + 0.010) / 2 + 0.001
    )


def test_an_hour_of_latency_costs_no_real_time():
    summary = run(latency="1h", iterations=10, **PAIR).summary
    assert summary["emulated_seconds"] > 36_000
    assert summary["wall_seconds"] < 60


@pytest.mark.parametrize(
    ("scheduled", "added"),
    [
        (fault("pause", [0], "5ms", "1005ms"), 1),
        (fault("slow", [0], factor=5), 100 * 0.004),
        (fault("degrade", [[0, 1], [1, 0]], latency="2ms"), 100 * 0.002),
    ],
)
def test_under_sync_pacing_a_fault_costs_time_and_changes_no_number(scheduled, added):
    plain = run(iterations=100, **PAIR)
    faulty = run(iterations=100, pacing="sync", faults=[scheduled], **PAIR)
    np.testing.assert_allclose(faulty.x, plain.x, rtol=1e-12)
    longer = faulty.summary["emulated_seconds"] - plain.summary["emulated_seconds"]
    assert longer == pytest.approx(added, abs=0.005)


@pytest.mark.parametrize(
    "scheduled",
    [fault("crash", [0]), fault("cut", [[0, 1]]), fault("partition", [0]), fault("pause", [0])],
)
def test_sync_pacing_is_refused_where_it_would_wait_for_ever(scheduled):
    with pytest.raises(InputError, match=f"for ever at a {scheduled['kind']}"):
        run(pacing="sync", faults=[scheduled], **PAIR)


@pytest.mark.parametrize(
    ("settings", "sync"),
    [
        ({"latency": "5ms", "jitter": "2ms", "duplicate": 0.1}, True),
        ({"loss": 0.1, "recovery": "retransmit"}, True),
        ({"loss": 0.1}, False),
        ({"corrupt": 0.1}, False),
        ({"clock": "wall"}, False),
        ({"faults": [fault("slow", [0], factor=2)]}, False),
        ({"faults": [fault("slow", [0], factor=2)], "protocol": "frsd"}, True),
    ],
)
def test_which_pacing_auto_chooses(settings, sync):
    assert (plan_of(**settings).timing.pacing == "sync") == sync


def test_async_pacing_waits_for_nobody():
    slow = [fault("slow", [0], factor=10)]
    assert seconds_an_iteration(window="4ms", faults=slow, **PAIR) == pytest.approx(0.005)


def test_the_default_window_is_at_least_a_tick():
    assert plan_of(pacing="async").timing.window == 1000


@pytest.mark.parametrize(
    "links",
    [
        *({"distribution": name} for name in ("uniform", "normal", "exponential", "pareto")),
        {"bandwidth": "50kbit/s", "mtu": 50, "loss": 0.1},
        {"loss": 0.3, "recovery": "retransmit"},
        {"loss": 0.2, "burst": 3, "recovery": "retransmit"},
    ],
    ids=str,
)
def test_under_one_percent_of_messages_miss_the_default_window(links):
    links = {"latency": "10ms", "jitter": "5ms"} | links
    result = run(links=links, pacing="async", protocol="dsgt", step=0.1, iterations=500, trace=True)
    delays = (result.trace.arrived - result.trace.sent).dropna()
    late = (delays > result.summary["window_seconds"] + 1e-12).sum()
    assert late == result.summary["messages_late"] < 0.01 * len(delays)
    assert not result.links.overflowed.any()


def test_a_message_is_used_at_the_first_mixing_after_it_arrives():
    drivers, _ = drivers_of(**TEN_MS | {"latency": "25ms", "window": "9ms"})
    used = []
    receive = drivers[1].agent.receive
    drivers[1].agent.receive = lambda *m: used.append(drivers[1].time - m[2]) or receive(*m)
    list(drive(drivers))
    assert set(used[-50:]) == {29 * MS}


def test_protocols_start_only_at_a_multiple_of_the_period():
    faults = [fault("crash", [0], "33ms", "207ms"), fault("slow", [2], factor=3.3)]
    drivers, reports = drivers_of(latency="2ms", faults=faults, iterations=150)
    list(drive(drivers))
    starts = [report.time for report in reports if isinstance(report, EpochBegan)]
    assert len(starts) > 10
    assert {time % (5 * MS) for time in starts} == {0}


@pytest.mark.parametrize("restart", range(30, 66, 3))
def test_an_agent_that_was_slow_or_paused_comes_back_in_phase(restart):
    faults = [
        fault("slow", [0], "3ms", "150ms", factor=2),
        fault("crash", [2], "1ms", f"{restart}ms"),
        fault("pause", [1], "120ms", "127500us"),
    ]
    drivers, _ = drivers_of(topology="complete:3", window="1ms", faults=faults, duration="240ms")
    last = {f.sender: (f.sent, f.promise, f.payload.tag) for f in drive(drivers) if f.payload}
    assert last[0] == last[1] == last[2]


def test_all_stop_at_one_emulated_time():
    drivers, reports = drivers_of(
        **TEN_MS, faults=[fault("slow", [0], factor=40), fault("crash", [1])]
    )
    list(drive(drivers))
    stop = drivers[0].bundle.setup.discovery.start + 600 * MS
    assert {r.agent: r.time for r in reports if isinstance(r, Sample)} == dict.fromkeys(
        range(3), stop
    )


def test_no_frame_breaks_a_promise():
    faults = [fault("slow", [0], "20ms", "300ms", factor=77), fault("crash", [1], "55ms", "99ms")]
    drivers, _ = drivers_of(**TEN_MS, faults=faults)
    promised = [0, 0, 0]
    for frame in drive(drivers):
        assert promised[frame.sender] <= frame.sent < frame.promise
        promised[frame.sender] = frame.promise
    assert promised == [NEVER] * 3


def test_a_driver_mixes_only_once_every_link_has_promised():
    drivers, _ = drivers_of(**TEN_MS, pacing="async")
    drivers[1].step()
    assert drivers[1].waiting == 1
    assert drivers[1].deliver(drivers[0].step())
    assert drivers[1].waiting == 0


def test_the_order_in_which_drivers_run_changes_no_report():
    def reports_when(choose):
        faults = [fault("crash", [0], "50ms", "250ms"), fault("slow", [3], factor=30)]
        drivers, reports = drivers_of(loss=0.3, jitter="1ms", faults=faults, iterations=150)
        list(drive(drivers, choose))
        assert [r.how for r in reports if isinstance(r, Ended)] == ["finished"] * 5
        return sorted(reports, key=lambda report: report.agent)

    assert reports_when(Random(0).choice) == reports_when(lambda ready: ready[-1])


def test_a_promise_is_read_even_when_the_link_loses_its_frame():
    result = run(faults=[fault("cut", [[0, 1], [1, 0]])], duration="100100us", **PAIR)
    assert result.summary["status"] == "finished"
    assert result.links.blocked.tolist() == [100, 100]


@pytest.mark.parametrize("kind", ["pause", "crash"])
def test_the_driver_of_a_silent_agent_sends_promises_that_are_not_counted(kind):
    drivers, _ = drivers_of(**TEN_MS, faults=[fault(kind, [0], "100ms")])
    own = [frame for frame in drive(drivers) if frame.sender == 0]
    assert sum(frame.payload is None for frame in own) == 50 + 1
    assert drivers[1].links[0].sent == sum(frame.payload is not None for frame in own)


def test_a_fate_depends_on_the_seed_and_the_link_alone():
    def lost(**settings):
        lossy = {"topology": "ring:3", "protocol": "dsgt", "loss": 0.3, "iterations": 60}
        trace = run(trace=True, **lossy | settings).trace
        return {sender: list(rows.fate) for sender, rows in trace.groupby("sender")}

    usual, changed = lost(), lost(override=[{"links": [[1, 2]], "loss": 0.1}])
    assert usual["0"] == changed["0"] != usual["2"]
    assert usual["0"] != lost(seed=1)["0"]


def test_on_the_wall_clock_a_driver_waits_for_time_and_never_for_a_promise():
    now = [0]
    (driver, _), _ = drivers_of(lambda: now[0], clock="wall", window="9ms", **PAIR)
    for _ in range(5):
        assert driver.step().sent == now[0]
        assert (driver.waiting, driver.wake) == (0, now[0] + 10 * MS)
        now[0] = driver.wake


def test_a_window_shorter_than_the_delay_still_leads_to_the_optimum():
    assert_reaches_optimum(run(latency="5ms", jitter="3ms", window="1ms", iterations=2500))


@pytest.mark.timeout(60)
def test_a_step_costs_no_more_with_thirty_thousand_messages_in_flight():
    result = run(latency="30ms", window="1us", compute="0ms", iterations=10, **PAIR)
    assert result.summary["messages_late"] > 60_000
