"""What a protocol can ask of its node: chosen rows, values, messages of its own, and silence."""

from itertools import count

import numpy as np
import pytest

import netemu
from netemu.agent.addressed import addressed, unpack_parts
from netemu.errors import BadFrame
from netemu.sweeps.costs import COSTS

ENGINES = ["sim", pytest.param("processes", marks=pytest.mark.slow)]


def run(protocol, **settings):
    usual = {"topology": "cycle:4", "engine": "sim", "step": 0.1, "iterations": 10}
    return netemu.run(protocol=protocol, **usual | settings)


@pytest.mark.parametrize("kind", ["least-squares", "logistic", "mlp"])
def test_estimates_from_single_rows_average_to_the_whole_and_fit_the_values(kind):
    async def checks(node):
        x = node.x0 + 0.1
        singles = [node.gradient(x, row) for row in range(node.rows)]
        whole = node.gradient(x, slice(None))
        np.testing.assert_allclose(np.mean(singles, axis=0), whole, atol=1e-5)
        values = [node.value(x, [row]) for row in range(node.rows)]
        assert np.mean(values) == pytest.approx(node.value(x), rel=1e-5)
        along = 1e-3 * whole / np.linalg.norm(whole)
        rise = node.value(x + along) - node.value(x - along)
        assert rise == pytest.approx(2 * along @ whole, rel=0.02)
        assert (node.rows, len(set(node.sample()))) == (12, 5)
        np.testing.assert_array_equal(node.prox(x, 1), x)
        for k in count():
            assert node.iteration == k
            yield await node.average(node.x0)

    assert run(checks, problem=kind, rows=12, batch=5).summary["status"] == "finished"


@pytest.mark.parametrize("pacing", ["sync", "async"])
@pytest.mark.parametrize(("rows", "share"), [(range(2), 0.4), (range(20), 4)])
def test_a_gradients_count_and_time_follow_its_rows(rows, share, pacing):
    @netemu.protocol(tolerates_loss=True)
    async def descent(node):
        while True:
            yield await node.average(node.x0 - node.gradient(node.x0, rows))

    last = run(descent, rows=20, batch=5, compute="10ms", pacing=pacing).metrics.iloc[-1]
    assert last.gradients == 10 * share
    assert last.time == pytest.approx(0.1 * share, rel=1e-3)


def test_an_agent_with_many_rows_is_not_taken_for_dead_during_its_pass():
    @netemu.protocol(tolerates_loss=True)
    async def passes(node):
        for k in count():
            node.gradient(node.x0, slice(None) if k % 50 == 5 else node.sample())
            yield await node.average(node.x0)

    rng = np.random.default_rng(0)
    data = [(rng.random((rows, 2)), rng.random(rows)) for rows in (400, 2, 2, 2)]
    settings = {"problem": "least-squares", "data": data, "batch": 2, "timeout": "20ms"}
    assert run(passes, pacing="async", iterations=300, **settings).summary["epochs"] == 1


@pytest.mark.parametrize(("rows", "cause"), [([], "IndexError|one row"), ([99], "below node.rows")])
def test_bad_rows_are_named(rows, cause):
    async def descent(node):
        while True:
            yield await node.average(node.gradient(node.x0, rows))

    with pytest.raises(netemu.InputError, match=cause):
        run(descent)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("pacing", ["sync", "async"])
def test_each_neighbour_gets_and_is_charged_only_its_own_message(pacing, engine):
    @netemu.protocol(tolerates_loss=True, local=True)
    async def whispers(node):
        after, before = (node.id + 1) % 4, (node.id - 1) % 4
        while True:
            node.gradient(node.x0)
            heard = await node.send({after: bytes([node.id]) * 200, before: None})
            yield node.x0 + (heard == {before: bytes([before]) * 200}) / 100

    result = run(whispers, pacing=pacing, engine=engine)
    assert (result.x == 0.01).all()
    assert result.summary["bytes"] == 4 * 10 * (40 + 202)
    assert result.summary["messages_sent"] - result.summary["discovery"]["messages"] == 4 * 10


@netemu.protocol(tolerates_loss=True, local=True)
async def silent(node):
    while True:
        node.gradient(node.x0)
        assert await node.broadcast(None) == {}
        yield np.full_like(node.x0, len(node.row) / 100)


def test_silence_costs_no_bytes_and_takes_as_long_as_a_message_would():
    result = run(silent, latency="9ms", compute="1ms")
    assert result.summary["bytes"] == 0
    assert result.summary["emulated_seconds"] == pytest.approx(0.1)
    assert (result.x == 0.03).all()


@pytest.mark.parametrize("engine", ENGINES)
def test_a_silent_agent_is_not_taken_for_dead_and_a_dead_one_is(engine):
    usual = {"iterations": 300, "loss": 0.3, "timeout": "60ms", "engine": engine}
    assert run(silent, **usual).summary["epochs"] == 1
    crashed = run(silent, faults=[{"kind": "crash", "nodes": [3], "at": "20ms"}], **usual)
    assert crashed.x[:3, 0].tolist() == [0.02, 0.03, 0.02]
    apart = run(silent, faults=[{"kind": "partition", "nodes": [0], "at": "20ms"}], **usual)
    assert apart.x[:, 0].tolist() == [0.01, 0.02, 0.03, 0.02]


def test_send_is_refused_on_a_one_way_graph_and_to_a_stranger():
    async def answers(node, to: int = -1):
        while True:
            await node.send({(node.id + to) % 4: 1})
            yield node.x0

    with pytest.raises(netemu.InputError, match="two-way graph"):
        run(answers, topology="ring:4", pacing="async", recovery="none")
    with pytest.raises(netemu.InputError, match="none of its neighbours"):
        run({"name": answers, "to": 2})


@pytest.mark.parametrize("body", [b"", b"\x01", b"\x92\x01\x02", addressed(b"n123", {0: b""}).body])
def test_a_malformed_addressed_body_is_a_bad_frame(body):
    with pytest.raises(BadFrame):
        unpack_parts(body)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_fraction_of_a_gradient_is_counted(engine, tmp_path):
    @netemu.protocol(tolerates_loss=True)
    async def one_row(node):
        while True:
            yield await node.average(node.x0 - node.gradient(node.x0, 0))

    run(one_row, rows=40, engine=engine, pacing="sync", out=tmp_path / "run")
    result = netemu.load(tmp_path / "run")
    assert list(result.metrics.gradients) == list(result.metrics.iteration / 40)
    assert list(result.agents.gradients) == [0.25] * 4


def test_a_sweeps_table_shows_fractions_of_a_gradient():
    assert [COSTS["gradients"].show(n) for n in (0.15, 12, 1234.2)] == ["0.15", "12", "1,234"]
