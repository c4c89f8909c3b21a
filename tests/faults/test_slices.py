"""Long messages under an mtu, which travel in slices that are each lost and mixed alone."""

import numpy as np
import pytest

import netemu
from netemu import InputError, protocol
from netemu.agent.channel import Channel, Shapes
from netemu.agent.epoch import Weights
from netemu.agent.payload import make_sliced_tag
from netemu.agent.setup import Sums
from netemu.agent.sliced_channel import SlicedChannel
from netemu.network.slices import without_slices
from netemu.testing import assert_same_bits
from tests.faults.bench import FULL

WIDE = {"engine": "sim", "topology": "ring:3", "dimension": 300, "rows": 20, "l2": 1, "step": 0.1}
PACKETS = {"mtu": 100, "loss": 0.3}  # so 43 packets a message, all of which come once in 4 million


@pytest.mark.parametrize("sums", Sums)
def test_each_coordinate_mixes_as_a_channel_of_its_own_with_its_own_losses(sums):
    rng, agents, width = np.random.default_rng(0), range(3), 7
    weights = Weights((0, 1, 2), np.array([0.5, 0.2, 0.3]), np.array([0.1, 0.6, 0.3]))
    values = 5 if sums is Sums.DOUBLE_DOUBLE else 3
    tag, shapes = make_sliced_tag(b"", 0, 2 * values), Shapes((width,), (2, width))
    sliced = [SlicedChannel(tag, me, weights, shapes, sums) for me in agents]
    alone = [[Channel(b"", me, weights, Shapes((), (2,)), sums) for me in agents] for _ in range(7)]
    for sequence in range(40):
        for me in agents:
            x, y = rng.normal(size=width), rng.normal(size=(2, width))
            lost = np.flatnonzero(rng.random(4) < 0.4).tolist()
            payload = without_slices(sliced[me].offer(x, y), lost, rows_lost=False)
            sliced[0].put(me, sequence, payload.body)
            for k, channels in enumerate(alone):
                body = channels[me].offer(x[k], y[:, k]).body
                if k // 2 not in lost:
                    channels[0].put(me, sequence, body)
        averages, conserved = zip(*(channels[0].mix() for channels in alone), strict=True)
        average, conserve = sliced[0].mix()
        assert np.allclose(average, averages, rtol=0, atol=1e-13)
        assert np.allclose(conserve, np.transpose(conserved), rtol=0, atol=1e-13)


def test_a_message_that_would_never_arrive_whole_is_exact_in_slices():
    summary = netemu.run(**WIDE, **PACKETS, iterations=500).summary
    assert summary["distance"] < 1e-10
    assert summary["messages_lost"] / summary["messages_sent"] == pytest.approx(0.3, abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["pull-sum-gt", "push-pull", "dsgt", "ss-dsgt"])
def test_slices_are_exact_when_they_are_also_late_doubled_and_lost_in_bursts(name):
    harm = {"latency": "3ms", "jitter": "3ms", "window": "4ms", "duplicate": 0.2, "burst": 3}
    settings = WIDE | {"topology": "cycle:3", "step": 0.03, "protocol": name, "dimension": 60}
    assert netemu.run(**settings, **PACKETS, **harm, iterations=2500).summary["distance"] < 1e-9


def test_each_slice_is_charged_an_envelope():
    summary = netemu.run(**WIDE, **PACKETS, protocol="dgd", iterations=100).summary
    slices = -(-300 // 7)  # seven numbers fit beside an envelope of 42 bytes
    assert summary["bytes"] == pytest.approx(3 * 100 * (300 * 8 + slices * 42), rel=0.02)


@pytest.mark.slow
def test_slices_have_the_same_bits_on_processes():
    settings = WIDE | PACKETS | {"iterations": 50}
    assert_same_bits(netemu.run(**settings), netemu.run(**settings | {"engine": "processes"}))


def test_values_that_must_arrive_together_are_not_sliced():
    with pytest.raises(InputError, match="separable protocol"):
        netemu.run(engine="sim", topology="ring:3", protocol="pull-sum", dimension=300, **PACKETS)

    @protocol(tolerates_loss=True, separable=True)
    async def with_a_weight(node):
        while True:
            yield (await node.conserve(np.append(node.x0, 1)))[:-1]

    with pytest.raises(InputError, match="too long to tell from a cut"):
        netemu.run(**WIDE, **PACKETS, protocol=with_a_weight)


@pytest.mark.slow
def test_an_mlp_learns_mnist_through_packet_loss(shared):
    summary = netemu.run(
        engine="sim",
        topology="ring:4",
        problem="mlp",
        data=shared / "datasets/mnist",
        batch=64,
        step="auto" if FULL else 0.05,
        mtu=1400,
        loss=0.1,
        iterations=600,
    ).summary
    assert summary["test_accuracy"] >= 0.9
