"""Bundles started by hand, over TCP."""

import shutil
import stat

import numpy as np
import pytest

import netemu
from tests.deploy.tools import LOSSY, write_own_code
from tests.deploy.trio import NAMES
from tests.shell import ends, flags, until


@pytest.mark.deploy
def test_three_hosts_started_out_of_order_converge(machines, trio, shell):
    homes = dict(zip(NAMES, machines.items(), strict=True))
    trio.hosts = {
        "observer": f"{homes['bob'][0]}:7001",
        "agents": {name: f"{address}:7000" for name, (address, _) in homes.items()},
    }
    trio.bundle("--set=links.inject=false", l2=0.1, latency="5ms", loss=0.3, duration="6s")
    started = []
    for name in ("cy", "observer", "ada", "bob"):
        within = homes.get(name, homes["bob"])[1]
        is_agent = name in NAMES
        started.append(trio.node(name, within=within) if is_agent else trio.observer(within=within))
        listening = (*within, "ss", "-Hltn", f"sport = {7000 if is_agent else 7001}")
        until(lambda listening=listening: ends(shell.start(*listening)))
    for process in started:
        ends(process)
    summary = shell.summary()
    assert (summary["clock"], summary["engine"]) == ("wall", "hosts")
    assert summary["distance"] < 1e-6
    assert summary["messages_lost"] == 0  # the 30% describes the network, and is not added to it
    saved = [shell.x(f"agent-{name}.npz")[0] for name in NAMES]
    assert np.array_equal(saved, shell.x())


@pytest.mark.slow
def test_own_code_travels_in_the_bundles_and_gives_the_bits_of_sim(trio, shell):
    settings = LOSSY | write_own_code(shell)
    ends(shell.netemu("run", *flags(topology=trio.graph, engine="sim", out="sim", **settings)))
    trio.bundle(clock="virtual", **settings)
    shutil.rmtree(shell.folder / "code")
    assert trio.run()["messages_lost"] > 0
    assert np.array_equal(shell.x(), shell.x("sim/final.npz"))
    files = list((shell.folder / "bundles").iterdir())
    assert [stat.S_IMODE(path.stat().st_mode) for path in files] == [0o600] * 4


@pytest.mark.slow
def test_a_peer_that_never_appears_is_named(trio, shell):
    trio.bundle(clock="virtual", **LOSSY)
    ada = trio.node("ada")
    trio.await_node("ada")
    for process in (trio.observer("--wait=4s"), ada):
        said = " ".join(ends(process, 1).split())
        assert "agent bob failed: it did not appear within 4 s, nor did cy" in said
    assert shell.summary()["status"] == "failed"


def test_a_node_names_an_observer_that_never_appears(trio):
    trio.bundle(wait="1s", **LOSSY)
    said = ends(trio.node("cy"), 1)
    assert f"the observer at {trio.hosts['observer']} did not appear within 1 s" in said


@pytest.mark.slow
def test_nodes_exit_and_keep_their_x_when_the_observer_is_killed(trio, shell):
    trio.bundle(clock="virtual", iterations=10**8, step=0.1)
    observer, nodes = trio.observer(), list(map(trio.node, NAMES))
    shell.await_rows(observer, 1)
    observer.kill()
    for name, node in zip(NAMES, nodes, strict=True):
        assert "is gone" in ends(node, 1)
        assert shell.x(f"agent-{name}.npz").shape == (1, 10)


@pytest.mark.slow
def test_an_interrupted_observer_gets_every_nodes_long_x_whole(trio, shell):
    (shell.folder / "bowl.py").write_text(
        "def bowl(x, i):\n    return x @ x / 2 - x.sum(), x - 1\n"
    )
    own = {"problem": "bowl.py:bowl", "set": "problem.parameters=1000000"}
    trio.bundle(clock="virtual", iterations=10**8, step=1e-4, **own)
    observer, nodes = trio.observer(), list(map(trio.node, NAMES))
    shell.await_rows(observer, 2)
    observer.terminate()
    ends(observer, 130)
    said = [ends(node, 1) for node in nodes]
    assert np.array_equal([shell.x(f"agent-{name}.npz")[0] for name in NAMES], shell.x())
    assert any(f"stopped after {shell.summary()['iterations']:,} iter" in line for line in said)


@pytest.mark.slow
def test_a_node_that_gets_sigterm_saves_its_x_and_is_missed(trio, shell):
    trio.bundle(l2=0.1, step=0.1, duration="6s")
    observer, ada, bob, cy = trio.observer(), *map(trio.node, NAMES)
    shell.await_rows(observer, 5)
    bob.terminate()
    assert "it got a signal" in ends(bob, 1)
    assert shell.x("agent-bob.npz").any()
    for process in (observer, ada, cy):
        ends(process)
    assert shell.summary()["missing"] == ["bob"]
    assert shell.has_event("its node was stopped by a signal")


@pytest.mark.deploy
def test_on_the_wall_clock_a_node_that_is_started_again_rejoins(trio, shell):
    trio.bundle(l2=0.1, duration="15s")
    observer, ada, bob, cy = trio.observer(), *map(trio.node, NAMES)
    shell.await_rows(observer)
    bob.kill()
    until(lambda: shell.has_event("died"))
    for process in (trio.node("bob"), observer, ada, cy):
        ends(process)
    assert shell.has_event("returned")
    assert shell.summary()["missing"] == []
    assert shell.summary()["distance"] < 1e-6


def write_rows(trio, folder, rng, count):
    """A file of rows for each agent, which the hosts file then names. Return all rows."""
    folder.mkdir()
    tables = [rng.normal(size=(count + k, 4)) for k in range(3)]
    for name, table in zip(NAMES, tables, strict=True):
        np.savetxt(folder / f"{name}.csv", table, delimiter=",")
        trio.hosts["agents"][name]["data"] = str(folder / f"{name}.csv")
    return np.concatenate(tables)


@pytest.mark.slow
def test_rows_are_read_on_the_host_and_checked_against_the_plan(trio, shell):
    rows = write_rows(trio, shell.folder / "rows", np.random.default_rng(0), 20)
    trio.bundle(clock="virtual", problem="least-squares", data="rows", **LOSSY)
    assert rows[0, 0].tobytes() in (shell.folder / "bundles/observer.bundle").read_bytes()
    assert rows[0, 0].tobytes() not in (shell.folder / "bundles/agent-ada.bundle").read_bytes()
    assert trio.run()["distance"] < 1e-6
    shutil.copy(shell.folder / "rows/bob.csv", shell.folder / "rows/ada.csv")
    assert "does not hold this agent's share" in ends(trio.node("ada", "--out=again.npz"), 2)


@pytest.mark.slow
def test_rows_that_the_planner_never_saw_reach_their_optimum_unmeasured(trio, shell):
    rng = np.random.default_rng(0)
    write_rows(trio, shell.folder / "sample", rng, 30)
    rows = write_rows(trio, shell.folder / "rows", rng, 100)
    trio.hosts["rows"] = len(rows)
    trio.bundle(clock="virtual", problem="least-squares", data="sample", **LOSSY)
    summary = trio.run()
    assert (summary["status"], summary["verdict"]) == ("finished", "unknown")
    assert summary["objective"] is summary["distance"] is summary["optimum_objective"] is None
    assert "f was not measured" in " ".join(repr(netemu.load(shell.folder / "run")).split())
    features, labels = rows[:, :3], rows[:, 3]
    ridge = features.T @ features + 0.1 * len(rows) * np.eye(3)
    assert np.abs(shell.x() - np.linalg.solve(ridge, features.T @ labels)).max() < 1e-6
