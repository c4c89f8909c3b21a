"""Maps of more than one page, and agents that share an atlas."""

import msgpack
import numpy as np
import pytest
from msgspec.structs import replace

from netemu.agent import Pacing, flood
from netemu.agent.atlas import Atlas, SharedRows, sharing_an_atlas
from netemu.agent.bitset import each, first, set_of
from netemu.agent.payload import MixingRow, pack_row
from netemu.plan import discovery
from netemu.testing import run
from tests.faults.bench import Bench, both_ways, drive, drivers_of, fault, plan_of

PAGE, NEWS = 4, 6


@pytest.fixture
def small_pages(monkeypatch):
    """So that a few agents have a large map."""
    for module in (flood, discovery):
        monkeypatch.setattr(module, "PAGE_ROWS", PAGE)
        monkeypatch.setattr(module, "MOST_NEWS", NEWS)


def ring(size):
    return [(i, (i + 1) % size) for i in range(size)]


def test_sets_of_agents_against_sorted_lists():
    rng = np.random.default_rng(0)
    for _ in range(200):
        agents = sorted(rng.choice(90, rng.integers(60), replace=False).tolist())
        count = int(rng.integers(1, 40))
        assert list(each(first(set_of(agents), count))) == agents[:count]


@pytest.mark.parametrize("agents", [[0], range(15), range(16), [5, 127, 128, 256, 70_000]])
def test_unpacked_rows_are_charged_what_they_pack_into(agents):
    def record(agent, version, senders):
        return pack_row(version, MixingRow(tuple(range(agent, agent + senders)), (2.0,) * senders))

    atlas, records = Atlas(), {agent: record(agent, 0, 1 + agent % 41) for agent in agents}
    for agent, kept in records.items():
        atlas.enter(agent, kept)
    changed = {agents[0]: record(agents[0], 1, 300)}
    rows = SharedRows.of(atlas, set_of(agents), changed)
    assert bytes(rows) == msgpack.packb(records | changed)
    assert len(rows) == len(bytes(rows))


@pytest.mark.parametrize("links", [{"loss": 0.3}, {"loss": 0.2, "mtu": 120}], ids=str)
def test_agents_that_share_an_atlas_send_what_they_would_alone(small_pages, links):
    faults = [fault("crash", [3], "20ms", "90ms"), fault("cut", ["5->6"], "60ms", "120ms")]
    settings = {"topology": "cycle:11", "protocol": "dgd", "faults": faults, "iterations": 220}

    def frames():
        drivers, reports = drivers_of(**settings, **links)
        sent = [
            replace(frame, payload=replace(frame.payload, rows=bytes(frame.payload.rows)))
            for frame in drive(drivers)
            if frame.payload
        ]
        return sent, reports

    alone = frames()
    with sharing_an_atlas():
        assert frames() == alone
    assert len({report.name for report in alone[1] if hasattr(report, "name")}) > 2


def test_a_shared_atlas_gives_no_agent_a_row_that_it_has_not_heard():
    with sharing_an_atlas():
        bench = Bench(ring(6), timeout=500).run(3).run(100, without=[(0, 1)])
        assert list(bench.epochs) == [0]  # which all rows reach without that link
        assert bench.run(50).members(1) == tuple(range(6))


def test_a_frame_carries_a_bounded_part_of_the_map_and_the_pages_cover_it(small_pages):
    bench = Bench(both_ways([(0, leaf) for leaf in range(1, 22)])).run(300)
    frames = bench.rows_sent(0)
    assert NEWS <= max(map(len, frames)) <= NEWS + PAGE
    assert {len(rows) for rows in frames[100:]} == {0, PAGE}
    assert set().union(*frames[100:]) == set(range(22))


@pytest.mark.parametrize("pacing", list(Pacing))
@pytest.mark.parametrize("topology", ["star:31", "exponential:32", "grid:25", "ring:20"])
def test_every_map_closes_by_the_start_though_news_must_queue(small_pages, topology, pacing):
    drivers, reports = drivers_of(topology=topology, pacing=pacing.value, iterations=1)
    for _ in drive(drivers):
        pass
    began = [report for report in reports if hasattr(report, "name")]
    assert [epoch.size for epoch in began] == [len(drivers)] * len(drivers)
    assert len({epoch.time for epoch in began}) == 1


def test_a_restarted_agent_does_not_wait_for_the_pages_to_come_round(small_pages):
    bench = Bench(both_ways(ring(24)), timeout=500).run(100)
    bench.start(7)
    bench.run(15)
    assert len(bench.epochs[7]) == 2
    assert bench.members(7) == tuple(range(24))


def test_the_pages_rescue_a_restarted_agent_that_missed_the_hurried_ones(small_pages):
    bench = Bench(ring(12), timeout=500).run(100)
    bench.start(7)
    bench.run(3).run(60, without=[(6, 7)])
    assert len(bench.epochs[7]) == 1
    bench.run(3 * flood.PAGE_EVERY + 1)
    assert len({bench.epochs[agent][-1][1].name for agent in range(12)}) == 1


def test_a_change_that_a_link_missed_comes_with_its_next_page(small_pages):
    bench = Bench(ring(24), timeout=500).run(100)
    bench.start(0)
    bench.run(20, without=[(2, 3)])
    assert len(bench.epochs[3]) == 1
    assert len(bench.run(flood.PAGE_EVERY + 2).epochs[3]) == 2


def test_only_agents_with_few_senders_are_given_time_for_the_pages_to_come_round():
    def flood_periods(topology):
        found = plan_of(topology=topology, loss=0.3).bundles[0].setup.discovery
        return (found.start - found.hello) // found.period

    assert flood_periods("star:400") > flood_periods("star:100") + 4 * 4 * flood.PAGE_EVERY_IDLE
    assert flood_periods("exponential:512") < flood_periods("exponential:128") * 9 / 7 + 1


@pytest.mark.parametrize("topology", ["exponential:140", "star:300"])
def test_arrays_counts_a_map_of_several_pages_as_sim_does(topology):
    settings = {"topology": topology, "pacing": "async", "step": 0.01, "iterations": 2}
    stacked, simulated = (run(engine=engine, **settings).summary for engine in ("arrays", "sim"))
    assert stacked["messages_sent"] == simulated["messages_sent"]
    assert stacked["discovery"]["seconds"] == simulated["discovery"]["seconds"]
    volumes = [one["bytes"] + one["discovery"]["bytes"] for one in (stacked, simulated)]
    assert volumes[0] == pytest.approx(volumes[1], rel=0.1)
