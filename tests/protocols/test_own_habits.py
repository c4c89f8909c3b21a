"""Users' code as people write it: in place, with state, and with files."""

import math
import sys

import numpy as np
import pytest

import netemu
from netemu import InputError, protocol

SMALL = {"topology": "complete:4", "step": 0.3, "iterations": 60}
ENGINES = ("sim", "processes")


def by_agent(function, **keys):
    return {"kind": function, "parameters": 2, "convex": True} | keys


def test_changing_x_in_place_does_not_change_what_is_measured():
    def descent(in_place):
        @protocol(tolerates_loss=True)
        async def rule(node):
            x = node.x0
            while True:
                x = np.subtract(x, node.step(0) * node.gradient(x), x if in_place else None)
                x = await node.average(x)
                yield x

        return netemu.run(protocol=rule, loss=0.1, engine="sim", **SMALL)

    assert descent(True).metric_rows == descent(False).metric_rows


def test_each_agent_has_options_of_its_own_and_the_folder_keeps_them(tmp_path):
    async def rule(node, start, clip=0.01):
        x = start
        while True:
            x -= np.clip(node.gradient(x), -(clip or 9), clip or 9) / 10
            x[:] = await node.average(x)
            yield x

    table = {"name": rule, "start": np.ones(10), "clip": None}
    runs = [netemu.run(protocol=table, engine=e, out=tmp_path / e, **SMALL) for e in ENGINES]
    runs.append(netemu.run(tmp_path / "sim/scenario.toml"))
    assert len({run.x.tobytes() for run in runs}) == 1
    assert (table["start"] == 1).all()


def test_agents_see_a_users_module_as_the_launcher_has_it(tmp_path, monkeypatch):
    (tmp_path / "shifted.py").write_text(
        "SHIFT = 0\ndef f(x, agent):\n    return (x - SHIFT) @ (x - SHIFT) / 2, x - SHIFT\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    import shifted

    monkeypatch.setitem(sys.modules, "shifted", sys.modules.pop("shifted"))
    shifted.SHIFT = 10
    np.testing.assert_allclose(netemu.run(problem=by_agent(shifted.f), **SMALL).x, 10, atol=1e-6)


@pytest.mark.parametrize("engine", ENGINES)
def test_what_agents_print_and_write_is_kept(engine, tmp_path, capfd):
    async def rule(node):
        print(f"hello from {node.id}\n", end="")
        with (tmp_path / f"{node.id}.log").open("w") as log:
            while True:
                log.write("line\n")
                yield await node.average(node.x0)

    netemu.run(protocol=rule, engine=engine, **SMALL)
    assert "".join(capfd.readouterr()).count("hello from") == 4
    assert [len(path.read_text().split()) for path in tmp_path.glob("*.log")] == [60] * 4


def test_forked_agents_do_not_share_numpys_global_draws():
    async def rule(node):
        while True:
            await node.average(node.x0)
            yield np.random.rand(len(node.x0))

    assert len(np.unique(netemu.run(protocol=rule, **SMALL).x, axis=0)) == 4


def test_an_objective_that_draws_its_own_noise_is_refused():
    noisy = by_agent(lambda x, agent: (x @ x / 2, x + np.random.randn(2)))
    with pytest.raises(InputError, match=r"problem\.noise"):
        netemu.run(problem=noisy, **SMALL)


def test_a_protocol_that_stops_exchanging_fails_and_does_not_hang():
    @protocol(tolerates_loss=True)
    async def rule(node):
        for _ in range(20):
            yield await node.average(node.x0)
        while True:
            yield node.x0

    with pytest.warns(RuntimeWarning, match="no exchange in 1000 iterations"):
        netemu.run(protocol=rule, loss=0.1, engine="sim", **SMALL | {"iterations": 2000})


def test_an_objective_that_overflows_far_away_still_gets_a_step():
    def cosh(x, agent):
        return sum(math.cosh(v - agent / 4) for v in x), [math.sinh(v - agent / 4) for v in x]

    result = netemu.run(problem=by_agent(cosh), topology="ring:3", engine="sim", iterations=300)
    np.testing.assert_allclose(result.x, 0.25, atol=1e-8)


@pytest.mark.parametrize(
    ("problem", "verdict"),
    [
        (
            by_agent(
                lambda x, i: ((1 + i) * x @ x / 2 - (i - 1.9) * x.sum(), (1 + i) * x - i + 1.9)
            ),
            "stalled",
        ),
        (by_agent(lambda x, i: (x @ x / 2, x), noise=0.01), "settled"),
    ],
    ids=["biased", "noisy"],
)
def test_a_stable_run_is_not_called_diverged_because_f_starts_at_zero(problem, verdict):
    result = netemu.run(problem=problem, protocol="dgd", topology="cycle:5", step=0.1, engine="sim")
    assert (result.summary["status"], result.summary["verdict"]) == ("finished", verdict)
