"""Users' own protocols, from the examples in nodes/ and from Python."""

from itertools import count
from pathlib import Path

import numpy as np
import pytest

import netemu
from netemu import InputError, protocol
from tests.quadratics import Quadratics

NODES = Path(__file__).parents[2] / "nodes"
QUADRATICS = Quadratics(6)


def run(rule, **settings):
    usual = {"topology": "cycle:6", "problem": QUADRATICS.problem, "engine": "sim"}
    return netemu.run(protocol=rule, **usual | settings)


def test_the_tracking_example_is_exact_under_loss_on_both_engines():
    rule, settings = f"{NODES}/heavy_ball.py:heavy_ball", {"loss": 0.3, "iterations": 800}
    result = run(rule, **settings)
    assert np.abs(result.x - QUADRATICS.optimum).max() < 1e-8
    assert run(rule, engine="processes", **settings).x.tobytes() == result.x.tobytes()


def test_the_compressed_example_is_exact_with_a_fraction_of_the_bytes():
    wide = Quadratics(6, dimension=200)
    settings = {"problem": wide.problem, "iterations": 400, "step": 0.1, "target": 1e-8}
    plain = run("dsgt", **settings)
    small = run(f"{NODES}/compressed.py:quantised_gt", engine="processes", **settings)
    assert np.abs(small.x - wide.optimum).max() < 1e-8
    assert small.summary["target"]["bytes"] < plain.summary["target"]["bytes"] / 5


def test_a_protocol_on_broadcast_gets_an_automatic_step():
    result = run(f"{NODES}/compressed.py:quantised_gt", iterations=500)
    assert np.abs(result.x - QUADRATICS.optimum).max() < 1e-8


def test_the_objective_example_finds_the_minimum_in_real_processes():
    problem = {"kind": f"{NODES}/huber_objective.py:huber", "convex": True}
    summary = run("pull-sum-gt", problem=problem, engine="processes", loss=0.1).summary
    assert summary["grad_norm"] < 1e-8


def test_scalars_and_matrices_keep_their_shapes():
    @protocol(tolerates_loss=True)
    async def shaped(node):
        while True:
            matrix, weight = await node.exchange(average=np.ones((2, 3)), conserve=1.0)
            assert matrix.shape == (2, 3)
            yield matrix[0] * float(weight)

    np.testing.assert_allclose(run(shaped, step=1, iterations=3).x, 1)


@pytest.mark.parametrize("pacing", ["sync", "async"])
def test_local_steps_between_exchanges_count_as_iterations(pacing):
    @protocol(tolerates_loss=True)
    async def local_sgd(node):
        x = node.x0
        for k in count():
            x = x - node.step(k) * node.gradient(x)
            if k % 5 == 4:
                x = await node.average(x)
            yield x

    result = run(local_sgd, step=0.05, iterations=104, pacing=pacing, latency="10ms")
    assert result.summary["iterations"] == 104
    assert result.metrics.exchanges.iloc[-1] == 20


def test_conserve_calls_that_move_about_must_be_named_under_loss():
    def rule(channel):
        @protocol(tolerates_loss=True)
        async def sometimes(node):
            for k in count():
                if k % 7 == 3:
                    await node.conserve(2 * node.x0, channel=channel)
                yield await node.conserve(node.x0)

        return sometimes

    with pytest.warns(RuntimeWarning, match="name each one"):
        assert run(rule(None), step=1, loss=0.1, iterations=20).summary["status"] == "failed"
    assert run(rule("extra"), step=1, loss=0.1, iterations=20).summary["status"] == "finished"


async def never_exchanges(node):
    while True:
        yield node.x0


async def ends_early(node):
    yield await node.average(node.x0)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (never_exchanges, "must go on exchanging"),
        (ends_early, "must go on exchanging"),
        (print, "async def"),
        (f"{NODES}/heavy_ball.py:heavyball", "did you mean heavy_ball"),
        (f"{NODES}/heavy_ball.py", "needs a function"),
        (f"{NODES}/absent.py:rule", "no file"),
    ],
)
def test_what_is_no_protocol_is_refused(rule, message):
    with pytest.raises(InputError, match=message):
        run(rule)


def test_a_wrong_shape_fails_the_run_and_says_what_was_expected():
    async def scalar(node):
        while True:
            yield (await node.average(node.x0)).sum()

    with pytest.warns(RuntimeWarning, match=r"shape \(\), where x0 has \(3,\)"):
        run(scalar, step=1, iterations=5)
