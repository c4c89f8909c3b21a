"""Rates that an agent's links share, radios, measured capacities, and agents of unequal speed."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import netemu
from netemu import InputError
from netemu.network.capacity import Bottleneck, Capacity
from netemu.testing import assert_reaches_optimum, run
from tests.faults.bench import fault

BRIEF = {"protocol": "dsgt", "step": 0.05, "iterations": 40, "compute": 0}


def seconds(topology, **settings):
    return run(topology=topology, **BRIEF | settings).summary["emulated_seconds"]


@pytest.mark.parametrize("way", ["uplink", "downlink"])
def test_with_a_binding_rate_six_links_take_six_times_as_long_as_one(way):
    rate = {way: "100kbit/s"}
    message = 8 * (32 + 8 + 2 * 3 * 8) / 100e3
    assert seconds("ring:7", **rate) == pytest.approx(40 * message)
    assert seconds("complete:7", **rate) == pytest.approx(6 * 40 * message)


def test_a_radio_is_charged_once_for_all_its_listeners():
    ring, wired = (run(topology=g, uplink="100kbit/s", **BRIEF) for g in ("ring:7", "complete:7"))
    radio = run(topology="complete:7", uplink="100kbit/s", medium="radio", **BRIEF)
    assert radio.summary["emulated_seconds"] == ring.summary["emulated_seconds"]
    assert radio.summary["bytes"] == ring.summary["bytes"] == wired.summary["bytes"] / 6
    assert radio.x.tobytes() == wired.x.tobytes()


def test_messages_for_single_neighbours_share_the_uplink_too():
    @netemu.protocol(averages=True, local=True)
    async def whisper(node):
        while True:
            await node.send({min(set(node.row) - {node.id}): node.x0})
            yield node.x0

    settings = {"protocol": whisper, "iterations": 20, "uplink": "10kbit/s"}
    result = run(topology="complete:4", **settings)
    assert result.summary["emulated_seconds"] <= 8 * result.summary["bytes"] / 4 / 10e3 * 1.001
    assert result.summary["emulated_seconds"] > 8 * result.summary["bytes"] / 4 / 10e3 * 0.9


@pytest.mark.parametrize("way", ["uplink", "downlink"])
def test_the_default_window_allows_for_shared_rates(way):
    settings = {"topology": "star:5", "loss": 0.1, "step": 0.1, "iterations": 500, way: "1Mbit/s"}
    result = run(protocol="dsgt", **settings)
    assert result.links.overflowed.sum() == 0
    assert result.summary["messages_late"] == 0
    assert_reaches_optimum(result, 1e-4)


def test_an_overloaded_downlink_starves_no_sender():
    settings = {"topology": "star:4", "window": "1us", "queue": 4, "iterations": 600, "step": 0.01}
    links = run(protocol="dsgt", downlink="500kbit/s", timeout="never", **settings).links
    passed = (links.sent - links.lost)[links.receiver == "0"]
    assert passed.max() < 1.2 * passed.min() < 400


def test_an_override_sets_one_agents_rate_or_speed():
    def overridden(**settings):
        return {"agents": {"override": [{"nodes": [0], **settings}]}}

    hub = seconds("star:5", **overridden(uplink="100kbit/s"))
    assert hub == pytest.approx(seconds("complete:5", uplink="100kbit/s"))
    straggler = seconds("complete:3", compute="1ms", **overridden(compute="5ms"))
    assert straggler == pytest.approx(seconds("complete:3", compute="5ms"))


def test_agents_of_unequal_speed_do_unequal_work_and_still_reach_the_optimum():
    faster = [{"nodes": [1], "compute": "500us"}]
    slow = fault("slow", [1], "1s", factor=2)
    settings = {"agents": {"override": faster}, "compute_spread": 4, "loss": 0.1, "step": 0.05}
    result = run(faults=[slow], iterations=3000, **settings)
    assert result.summary["emulated_seconds"] == pytest.approx(2, rel=0.02)
    others = result.agents.iterations.drop(1)
    assert others.between(490, 2020).all()
    assert others.nunique() == 4
    assert result.summary["epochs"] == 1
    assert_reaches_optimum(result, 1e-4)


@given(
    st.lists(st.integers(0, 9), min_size=1, max_size=6).map(sorted).filter(any),
    st.lists(st.tuples(st.integers(0, 12), st.integers(1, 4000)), max_size=12),
)
def test_a_capacity_passes_bytes_as_mahimahi_does(chances, gaps_and_sizes):
    bottleneck, time = Bottleneck(), 0
    bottleneck.origin = 0
    capacity = pickle.loads(pickle.dumps(Capacity(chances)))
    left = [[loop * chances[-1] + chance, 1500] for loop in range(200) for chance in chances]
    for gap, size in gaps_and_sizes:
        time += gap
        leaves, waiting = bottleneck.take(time, size, capacity), size
        while waiting:
            if left[0][0] < time or not left[0][1]:
                left.pop(0)
                continue
            passed = min(waiting, left[0][1])
            waiting, left[0][1] = waiting - passed, left[0][1] - passed
        assert leaves == left[0][0]


@pytest.mark.parametrize("table", ["links", "agents"])
def test_throughput_follows_a_mahimahi_file_window_by_window(tmp_path, table):
    chances = [*range(2, 100, 4), *range(210, 301, 10)]
    (tmp_path / "12Mbps.up").write_text("\n".join(map(str, chances)))
    key = "bandwidth" if table == "links" else "uplink"
    (tmp_path / "run.toml").write_text(f'[{table}]\n{key} = "12Mbps.up"\n')
    settings = {"protocol": "gossip", "dimension": 120, "window": "500us", "timeout": "never"}
    result = run(tmp_path / "run.toml", topology="ring:2", duration="1s", trace=True, **settings)
    sent = result.trace[result.trace.sender == "0"].dropna()
    times = sent.arrived
    passed, _ = np.histogram(times, 0.3005 + np.arange(7) / 10, weights=sent.bytes)
    assert passed == pytest.approx(np.array([25, 0, 10] * 2) * 1500, abs=1100)


@pytest.mark.parametrize(
    ("text", "message"),
    [("1\n2.5\n", "line 2: '2.5'"), ("5\n\n4\n", "line 3: 4 is before"), ("0\n", "no time after")],
)
def test_a_bad_mahimahi_file_is_refused_with_its_line(tmp_path, text, message):
    (tmp_path / "lte.up").write_text(text)
    with pytest.raises(InputError, match=message):
        run(bandwidth=tmp_path / "lte.up")


@pytest.mark.parametrize("rate", ["fast", "10Mbit/x", "10", "gone.up"])
def test_what_is_neither_a_rate_nor_a_file_is_refused(rate):
    with pytest.raises(InputError, match="is not a rate such as"):
        run(uplink=rate)


def test_a_message_that_is_sent_again_takes_the_uplink_and_the_air_again():
    lossy = {"topology": "ring:3", "loss": 0.5, "recovery": "retransmit", **BRIEF}
    own = run(bandwidth="10kbit/s", **lossy).summary
    for medium in "wired", "radio":
        shared = run(uplink="10kbit/s", medium=medium, **lossy).summary
        assert shared["emulated_seconds"] == own["emulated_seconds"]
        assert shared["bytes"] == own["bytes"]
