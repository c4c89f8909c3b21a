"""The emulation is true: what links do matches their settings."""

from itertools import groupby

import numpy as np
import pytest
from scipy import stats

from netemu.agent import LinkTerms, Payload
from netemu.network import Frame, InLink, Link, LinkModel
from netemu.network.draws import Question, receiver_key, stream, stream_key, uniforms
from netemu.testing import run

MS = 1_000_000
MESSAGES = 50_000
PAYLOAD = Payload(b"tag", b"body")
PAIR = {"topology": "ring:2", "protocol": "dsgt", "step": 0.1}


def carried(size=100, every=MS, **settings):
    """The link, and the delays of each message's arrivals."""
    link = Link(InLink(0, LinkTerms(1.0), LinkModel(**settings)), 1, reliable=False)
    frames = (Frame(0, n, n * every, 0, PAYLOAD, size) for n in range(MESSAGES))
    return link, [[time - frame.sent for time in link.carry(frame)] for frame in frames]


@pytest.mark.parametrize(
    ("loss", "burst", "mean_burst"),
    [(0.1, None, 1 / 0.9), (0.5, None, 2), (0.3, 10, 10), (0.05, 3, 3), (0.9, 2, 9)],
)
def test_loss_and_the_length_of_its_bursts(loss, burst, mean_burst):
    link, delays = carried(loss=loss, burst=burst)
    bursts = [len(list(messages)) for arrived, messages in groupby(delays, bool) if not arrived]
    assert (link.sent, link.lost, link.bursts) == (MESSAGES, sum(bursts), len(bursts))
    assert sum(bursts) / MESSAGES == pytest.approx(loss, rel=0.08)
    assert np.mean(bursts) == pytest.approx(mean_burst, rel=0.08)


@pytest.mark.parametrize(
    ("distribution", "expected"),
    [
        ("uniform", stats.uniform(45, 10)),
        ("normal", stats.norm(50, 5)),
        ("exponential", stats.expon(50, 5)),
        ("pareto", stats.lomax(2.5, 50, 7.5)),
    ],
)
def test_delays_follow_their_distribution(distribution, expected):
    link, delays = carried(latency=50 * MS, jitter=5 * MS, distribution=distribution)
    delays = np.ravel(delays) / MS
    assert stats.kstest(delays, expected.cdf).statistic < 0.01
    assert (np.diff(np.arange(MESSAGES) + delays) < 0).any(), "no message overtook another"
    mean, *quantiles = np.array(link.delays()) / MS
    assert mean == pytest.approx(expected.mean(), rel=0.01)
    assert quantiles == pytest.approx(expected.ppf([0.05, 0.5, 0.95]), rel=0.05)


@pytest.mark.parametrize(("size", "packets"), [(1500, 1), (1501, 2), (15_000, 10)])
def test_a_long_message_is_lost_with_any_of_its_packets(size, packets):
    link, _ = carried(size, loss=0.05, mtu=1500)
    assert link.lost / MESSAGES == pytest.approx(1 - 0.95**packets, rel=0.05)


def test_duplicates_and_corruption():
    link, delays = carried(duplicate=0.2, corrupt=0.1)
    never, _, twice = np.bincount(list(map(len, delays)))
    assert never == link.corrupted == link.lost == pytest.approx(0.1 * MESSAGES, rel=0.05)
    assert twice == link.duplicated == pytest.approx(0.9 * 0.2 * MESSAGES, rel=0.05)


def test_an_overloaded_link_carries_its_bandwidth_and_drops_what_overflows():
    link, delays = carried(size=1000, bandwidth=2e6, queue=10)
    arrived = [delay for [delay] in filter(None, delays)]
    assert 8 * 1000 * len(arrived) / (MESSAGES / 1000) == pytest.approx(2e6, rel=0.001)
    assert max(arrived) == 10 * 4 * MS
    assert link.overflowed == MESSAGES - len(arrived)


def test_the_draws_are_splitmix64():
    published = [6457827717110365317, 3203168211198807973, 9817491932198370423]
    drawn = uniforms(1234567, np.arange(1, 4, dtype=np.uint64))
    assert drawn.tolist() == [(bits >> 11) / 2**53 for bits in published]


def test_links_draw_the_same_alone_as_together_and_unlike_each_other():
    senders, receivers = np.indices((4, 4), dtype=np.uint64).reshape(2, -1)
    keys = stream_key(receiver_key(7, receivers), senders, Question.LOST, discovery=False)
    together = uniforms(keys[:, None], np.arange(5000, dtype=np.uint64))
    alone = stream(receiver_key(7, 2), 1, Question.LOST, discovery=False)
    assert [alone() for _ in range(5000)] == together[4 * 1 + 2].tolist()
    assert np.abs(np.corrcoef(together) - np.eye(16)).max() < 0.06


def test_fates_do_not_depend_on_the_length_of_discovery():
    def fates(hellos):
        model = LinkModel(latency=MS, jitter=MS, loss=0.3, burst=4, duplicate=0.2, corrupt=0.1)
        link = Link(InLink(0, LinkTerms(1.0), model), 1, reliable=False)
        link.end_discovery(100)
        arrivals = [link.carry(Frame(0, n, n, 0, PAYLOAD, 50)) for n in range(100 - hellos, 400)]
        return arrivals[hellos:]

    assert fates(3) == fates(70)


def test_bandwidth_sets_the_pace_of_a_run():
    summary = run(bandwidth="8kbit/s", compute="0ms", iterations=100, **PAIR).summary
    assert summary["bytes"] / 2 / summary["emulated_seconds"] == pytest.approx(1000)


def test_the_counts_of_a_run_match_its_trace_and_its_settings(emulate):
    single = {"links": ["0 -> 1"], "loss": 0.5, "latency": "30ms"}
    links = {"latency": "10ms", "loss": 0.1, "duplicate": 0.2, "override": [single]}
    result = emulate(links=links, trace=True, iterations=3000, **PAIR)
    for link, loss, latency in zip(result.link_rows, (0.5, 0.1), (0.03, 0.01), strict=True):
        trace = result.trace[result.trace.sender == link["sender"]]
        assert (link["sent"], link["bytes"]) == (len(trace), trace.bytes.sum())
        assert link["lost"] == (trace.fate == "lost").sum()
        assert link["duplicated"] == (trace.fate == "duplicated").sum()
        assert link["lost"] / link["sent"] == pytest.approx(loss, abs=0.025)
        assert link["delay_median"] == pytest.approx(latency)


def test_a_graph_file_sets_single_links(tmp_path):
    graph = tmp_path / "links.csv"
    graph.write_text("source,target,latency,delivery\na,b,7,0.6\nb,a,20,1\n")
    links = run(**PAIR | {"topology": graph}, iterations=2000).links
    assert links.delay_median.tolist() == pytest.approx([0.007, 0.02])
    assert (links.lost / links.sent).tolist() == pytest.approx([0.4, 0], abs=0.03)
