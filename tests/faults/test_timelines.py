"""What a schedule makes of agents and links over time, without running anything."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from netemu.faults import Schedule
from netemu.faults.kinds import Crash, Cut, Degrade, Pause, Slow
from netemu.network import Health, LinkModel, Timeline
from netemu.report.series import fault_spans
from netemu.testing import run
from netemu.units import MILLISECOND, NEVER
from tests.faults.bench import fault, plan_of

EDGE = (0, 1)
ON_AGENT, ON_LINK = {"nodes": frozenset([0])}, {"edges": frozenset([EDGE])}
USUAL = LinkModel(latency=7)
UNTIMED = [
    Crash(**ON_AGENT),
    Pause(**ON_AGENT),
    Cut(**ON_LINK),
    *(Slow(**ON_AGENT, settings={"factor": factor}) for factor in (2, 3)),
    *(
        Degrade(**ON_LINK, settings=settings)
        for settings in ({"loss": 0.1}, {"loss": 0.2, "latency": 1}, {"latency": 2})
    ),
]
FAULTS = st.builds(
    lambda untimed, at, length: replace(untimed, at=at, until=min(at + length, NEVER)),
    st.sampled_from(UNTIMED),
    st.integers(0, 10),
    st.integers(1, 10) | st.just(NEVER),
)


def by_the_manual(faults, time):
    """The agent's health and the link's model, by the rules of docs/faults.md."""
    now = [f for f in faults if f.at <= time < f.until]
    kinds = {f.kind for f in now}
    state = "crashed" if "crash" in kinds else "paused" if "pause" in kinds else "up"
    slowdown = max(f.settings.get("factor", 1) for f in [Pause(), *now])
    settings = {k: v for f in now if f.kind == "degrade" for k, v in f.settings.items()}
    model = replace(USUAL, **settings, delayed_by_fault="latency" in settings)
    return Health(state, slowdown), None if "cut" in kinds else model


def value_at(timeline, time):
    while timeline.until <= time:
        timeline.advance()
    assert timeline.at(time) == timeline.value
    return timeline.value


@given(st.lists(FAULTS, max_size=8), st.lists(st.tuples(st.integers(0, 20), FAULTS), max_size=4))
def test_overlapping_faults_follow_the_manual_also_when_added_during_a_run(first, later):
    origin, schedule = 100, Schedule(first)
    health = Timeline(Health(), schedule.health_changes(0))
    link = Timeline(USUAL, schedule.link_changes(EDGE, USUAL))
    health.begin(origin)
    link.begin(origin)
    for time in range(22):
        for added in (added for when, added in later if when == time):
            assert schedule.add(added) == len(schedule)
            health.revise([c for c in schedule.health_changes(0) if c[0] >= added.at])
            link.revise([c for c in schedule.link_changes(EDGE, USUAL) if c[0] >= added.at])
        found = value_at(health, origin + time), value_at(link, origin + time)
        assert found == by_the_manual(schedule, time)


CHANGES = st.dictionaries(st.integers(1, 9), st.sampled_from("ab"), max_size=4)


@given(CHANGES, CHANGES, st.integers(0, 10))
def test_a_revision_that_comes_late_takes_back_what_should_not_have_happened(old, new, now):
    old, new = (sorted((changes | {0: "a"}).items()) for changes in (old, new))
    timeline = Timeline("usual", old)
    timeline.begin(0)
    timeline.move_to(now)
    timeline.revise(new)
    for time in range(now, 11):
        assert value_at(timeline, time) == [value for at, value in new if at <= time][-1]


def test_nothing_is_due_before_a_timeline_begins():
    timeline = Timeline("up", [])
    timeline.revise([(0, "down")])
    assert timeline.until == NEVER
    timeline.begin(5)
    assert (timeline.until, timeline.advance()) == (5, "down")


@pytest.mark.parametrize("until", [lambda i: i + 1, lambda i: NEVER, lambda i: 10**6 - i])
def test_a_long_schedule_asks_each_fault_once_however_they_overlap(until):
    asked = []

    class Counted(Degrade):
        def on_link(self):
            asked.append(self.at)
            return super().on_link()

    schedule = Schedule(
        Counted(i, until(i), **ON_LINK, settings={"latency": i}) for i in range(3000)
    )
    changes = schedule.link_changes(EDGE, USUAL)
    assert [model.latency for _, model in changes[:3000]] == asked == list(range(3000))


def test_a_links_models_come_with_the_longest_time_that_each_holds():
    faults = [
        fault("degrade", [EDGE], "10ms", "20ms", loss=0.5),
        fault("degrade", [EDGE], "30ms", "90ms", loss=0.5),
        fault("cut", [EDGE], "50ms", "60ms"),
        fault("degrade", [EDGE], "1s", loss=0.2),
    ]
    network = plan_of(topology="ring:3", faults=faults).network
    found = [(one.model.loss, one.duration) for one in network.models_of(EDGE)]
    assert found == [(0, NEVER), (0.5, 30 * MILLISECOND), (0.2, NEVER)]
    assert network.models_of((1, 2)) == [(LinkModel(), NEVER)]
    network.faults.add(Degrade(**ON_LINK, settings={"jitter": 5}))
    assert LinkModel(jitter=5, delayed_by_fault=True) in network.possible_models


REAL = {"topology": "ring:3", "clock": "wall", "inject": False, "loss": 0.5, "latency": "2ms"}


def test_on_a_real_network_only_what_a_fault_sets_is_injected():
    faults = [
        fault("cut", [EDGE], "1ms", "2ms"),
        fault("degrade", [EDGE], "3ms", "4ms", loss=0.2, latency="1ms"),
    ]
    plan = plan_of(faults=faults, **REAL)
    (link,) = plan.bundles[1].links
    added = LinkModel(loss=0.2, latency=MILLISECOND, delayed_by_fault=True)
    injected = [link.model, *(model for _, model in link.changes)]
    assert injected == [LinkModel(), None, LinkModel(), added, LinkModel()]
    described = sorted((m.latency / MILLISECOND, m.loss) for m in plan.network.possible_models)
    assert described == [(2, 0.5), (3, pytest.approx(1 - 0.5 * 0.8))]


def test_on_a_real_network_a_repaired_link_loses_nothing():
    cut = fault("cut", [EDGE], "0ms", "50ms")
    links = run(faults=[cut], duration="300ms", step=0.1, engine="processes", **REAL).links
    assert links.blocked.sum() > 0
    assert links.lost.tolist() == links.blocked.tolist()


def spans(*events, columns=("time", "event", "agents", "fault")):
    rows = [dict(zip(columns, event, strict=False)) for event in events]
    ends = [{"time": time, "iteration": 10 * time} for time in (0, 100)]
    return list(fault_spans(SimpleNamespace(metric_rows=ends, event_rows=rows), "iteration"))


def test_a_fault_ends_at_its_own_end_though_another_reads_the_same():
    found = spans((1, "slow", "3", 1), (2, "slow", "3", 2), (3, "recover", "3", 2))
    assert found == [("slow", 10, None), ("slow", 20, 30)]


def test_events_without_fault_numbers_are_plotted_the_same():
    events = [
        (0, "epoch", "", None),
        (1, "crash", "3", 2),
        (2, "crash", "4", 1),
        (3, "crash", "3", 3),  # which begins before the end of the last is listed
        (3, "restart", "3", 2),
        (4, "died", "5", None),
        (5, "restart", "3", 3),
        (6, "returned", "5", None),
    ]
    expected = [("crash", 10, 30), ("crash", 20, None), ("crash", 30, 50), ("died", 40, 60)]
    assert spans(*events) == spans(*events, columns=("time", "event", "agents")) == expected
