"""A float32 model's numbers take four bytes, but for running sums, and rounding never adds up."""

import numpy as np
import pytest

import netemu
from netemu.agent.channel import Channel, Shapes
from netemu.agent.epoch import Weights
from netemu.agent.payload import NUMBERS, make_tag
from netemu.agent.setup import Sums
from netemu.agent.single_channel import SingleChannel
from netemu.errors import BadFrame

RNG = np.random.default_rng(0)
FEATURES = RNG.normal(size=(120, 30))
MLP = {
    "engine": "sim",
    "topology": "cycle:4",
    "problem": "mlp",
    "data": (FEATURES, (FEATURES[:, 0] > 0).astype(int) + (FEATURES[:, 1] > 1)),
    "set": {"problem.hidden": [5]},
    "step": 0.1,
    "iterations": 30,
}
D = (30 + 1) * 5 + (5 + 1) * 3  # odd, so that a body needs padding
HEADER = 40


def usual_size(**settings):
    return netemu.run(**MLP | settings, trace=True).trace["bytes"].mode().item()


@pytest.mark.parametrize(
    ("settings", "body"),
    [
        ({"protocol": "dgd"}, 4 * D + 4),
        ({"protocol": "dsgt"}, 4 * D + 4 * D),
        ({"protocol": "dsgt", "loss": 0.1}, 4 * D + 8 * D + 4),
        ({"protocol": "sgp"}, 4 * (D + 1)),
        ({"protocol": "sgp", "loss": 0.1}, 8 * (D + 1)),
    ],
)
def test_the_bytes_of_a_message(settings, body):
    assert usual_size(**settings) == HEADER + body


def test_a_compressor_that_keeps_everything_saves_nothing():
    everything = {"protocol.compressor": "random-k", "protocol.keep": 1.0}
    size = usual_size(protocol="choco-sgd", set=MLP["set"] | everything)
    assert 4 * D < size < HEADER + 4 * D + 32


def test_a_lone_number_keeps_its_precision():
    @netemu.protocol
    async def with_a_number(node):
        while True:
            node.log(error=abs(await node.average(np.pi) - np.pi))
            yield node.x0

    assert netemu.run(**MLP, protocol=with_a_number).summary["logged"]["error"] < 1e-15


@pytest.mark.parametrize("settings", [{}, {"loss": 0.2}, {"loss": 0.2, "mtu": 300}])
def test_what_is_conserved_does_not_drift(settings):
    """Plain rounding would lose about 3e-8 of it in each of the first exchanges."""
    starts = RNG.normal(size=(4, D))

    @netemu.protocol(tolerates_loss=True, matrix="W", separable=True)
    async def dying_away(node):
        y, total = starts[node.id], np.zeros(D)
        while True:
            _, came = await node.exchange(average=total, conserve=y)
            total, y = total + came / 2, came / 2
            yield total

    result = netemu.run(**MLP | {"iterations": 200}, protocol=dying_away, **settings)
    assert result.x.sum(axis=0) == pytest.approx(starts.sum(axis=0), abs=1e-12)


@pytest.mark.parametrize("damage", [lambda body: body[:-8], lambda body: b"\xff" * len(body)])
def test_a_body_that_does_not_fit_or_is_not_finite_is_refused(damage):
    halves, shapes = np.array([0.5, 0.5]), Shapes((5,), (5,))
    wide = Channel(
        make_tag(NUMBERS, b"", 0), 0, Weights((0, 1), halves, halves), shapes, Sums.DOUBLE
    )
    channel = SingleChannel(wide, shapes, singles=5, records=1)
    body = channel.offer(np.ones(5), np.ones(5)).body
    with pytest.raises(BadFrame):
        channel.put(1, 1, damage(body))
    assert channel.mix()[1] == pytest.approx(halves[0] * np.ones(5))


@pytest.mark.parametrize(("mtu", "a_coordinate", "in_a_slice"), [(127, 16, 3), (170, 12, 10)])
def test_a_packet_too_small_for_both_types_still_has_a_slice(mtu, a_coordinate, in_a_slice):
    size = usual_size(protocol="dsgt", loss=0.1, mtu=mtu)
    slices = -(-D // in_a_slice)
    assert size == pytest.approx(a_coordinate * D + (HEADER + 2) * slices, abs=4)
