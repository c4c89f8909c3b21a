"""Hosts that do without the observer, or without each other, and the models that they keep."""

import socket
import sys
import time

import numpy as np
import pytest

import netemu
from netemu.deploy.model_file import ModelFile
from netemu.engines.bundle_file import read_bundle_file
from netemu.transport.endpoints import host_and_port
from tests.deploy.trio import NAMES
from tests.shell import ends, until

pytestmark = pytest.mark.slow
QUICK = {"l2": 1, "step": 0.1}
UDP = "--set=links.transport=udp"


def saved(shell):
    return np.array([shell.x(f"agent-{name}.npz")[0] for name in NAMES])


def optimum(trio):
    return netemu.run(topology=trio.graph, engine="sim", iterations=500, **QUICK).x


@pytest.mark.parametrize("transport", ["udp", "zmq"])
def test_an_absent_host_holds_nobody_up(trio, shell, transport):
    del trio.hosts["observer"]
    trio.graph.write_text("ada bob\nbob ada\nbob cy\ncy ada\n")
    assert "observe" not in trio.bundle(
        f"--set=links.transport={transport}", duration="4s", **QUICK
    )
    for node in [trio.node("ada"), trio.node("bob")]:
        assert "its last map had 2 of the agents" in ends(node)
    assert np.allclose(shell.x("agent-ada.npz"), shell.x("agent-bob.npz"), rtol=0, atol=1e-6)


def test_a_host_that_hears_another_but_ends_alone_has_not_succeeded(trio):
    del trio.hosts["observer"]
    trio.bundle(UDP, duration="3s", **QUICK)
    ada, bob = trio.node("ada"), trio.node("bob")
    assert "it ended alone" in " ".join(ends(bob, 1).split())
    assert "it never heard another agent" in " ".join(ends(ada, 1).split())


def test_hosts_with_bundles_of_different_runs_say_so(trio, shell):
    del trio.hosts["observer"]
    trio.bundle(UDP, duration="4s", **QUICK)
    (shell.folder / "bundles").rename(shell.folder / "stale")
    trio.bundle(UDP, duration="4s", **QUICK)
    shell.netemu("node", "stale/agent-ada.bundle")
    said = " ".join(ends(trio.node("bob"), 1).split())
    assert "it never heard another agent" in said
    assert "the keys differ" in said


def test_a_stale_bundle_and_the_observer_both_say_that_the_keys_differ(trio, shell):
    trio.bundle(**QUICK)
    (shell.folder / "bundles").rename(shell.folder / "stale")
    trio.bundle(**QUICK)
    observer = trio.observer("--wait=5s")
    until((shell.folder / "run").exists)
    node = shell.netemu("node", "stale/agent-ada.bundle", "--wait=1s")
    for process in (node, observer):
        assert "keys differ" in " ".join(ends(process, 1).split())


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [({}, "give a duration"), ({"duration": "1s", "clock": "virtual"}, "use the wall clock")],
)
def test_a_run_that_needs_an_observer_is_refused_without_one(trio, settings, complaint):
    del trio.hosts["observer"]
    assert complaint in " ".join(ends(trio.bundling(**QUICK, **settings), 2).split())


def test_killing_the_observer_loses_no_model(trio, shell):
    trio.bundle(duration="5s", **QUICK)
    observer, nodes = trio.observer(), list(map(trio.node, NAMES))
    shell.await_rows(observer, 1)
    observer.kill()
    for node in nodes:
        assert "finished" in ends(node)
    assert np.abs(saved(shell) - optimum(trio)).max() < 1e-8


def test_a_new_observer_takes_up_the_run(trio, shell):
    trio.bundle(UDP, duration="9s", **QUICK)
    observer, nodes = trio.observer(), list(map(trio.node, NAMES))
    shell.await_rows(observer, 1)
    observer.kill()
    observer.wait()
    (shell.folder / "run").rename(shell.folder / "first")
    for process in (trio.observer(), *nodes):
        ends(process)
    summary = shell.summary()
    assert (summary["verdict"], summary["missing"], summary["epochs"]) == ("converged", [], 1)
    assert summary["emulated_seconds"] == pytest.approx(9, abs=0.1)
    assert np.array_equal(saved(shell), shell.x())


def test_the_observer_begins_with_those_that_came_and_a_late_host_joins(trio, shell):
    trio.bundle(duration="9s", **QUICK)
    nodes = [trio.node("ada"), trio.node("bob")]
    trio.await_node("ada")
    trio.await_node("bob")
    observer = trio.observer("--wait=2s")
    shell.await_rows(observer, 1)
    for process in (trio.node("cy"), observer, *nodes):
        ends(process)
    assert shell.has_event("it did not appear within 2 s")
    assert np.abs(shell.x() - optimum(trio)).max() < 1e-6


def test_a_killed_node_has_saved_its_x_and_its_quick_return_is_recorded(trio, shell):
    trio.bundle(UDP, duration="14s", **QUICK)
    observer, ada, bob, cy = trio.observer(), *map(trio.node, NAMES)
    until((shell.folder / "agent-bob.npz").exists)
    bob.kill()
    bob.wait()
    left = shell.x("agent-bob.npz")
    for process in (trio.node("bob", "--wait=10s"), observer, ada, cy):
        ends(process)
    assert np.abs(left - optimum(trio)).max() < 1e-6
    assert shell.has_event("restarted") or shell.has_event("returned")
    assert shell.summary()["missing"] == []
    assert "is already there" in ends(trio.node("bob"), 2)  # a finished run is never replaced


def test_a_node_starts_from_the_x_that_it_saved_and_leaves_it_if_it_has_no_company(trio, shell):
    del trio.hosts["observer"]
    trio.bundle(UDP, duration="3s", step=1e-9)
    x = np.arange(10.0)
    for name in NAMES:
        file = read_bundle_file("node", shell.folder / f"bundles/agent-{name}.bundle")
        ModelFile(shell.folder / f"agent-{name}.npz", file).save(x.tobytes())
    assert "is already there" in ends(trio.node("ada", "--out=agent-bob.npz"), 2)
    unheard_of, hearing = trio.node("ada"), trio.node("bob")
    for name, node in {"ada": unheard_of, "bob": hearing}.items():
        assert "is left as it was" in " ".join(ends(node, 1).split())
        assert np.array_equal(shell.x(f"agent-{name}.npz")[0], x)
    for node in list(map(trio.node, NAMES)):
        assert "it began from the x that was there" in " ".join(ends(node).split())
    assert 0 < np.abs(saved(shell) - x).max() < 1e-5


def test_the_datagrams_of_a_run_that_was_broken_off_do_not_reach_the_next(trio, shell):
    del trio.hosts["observer"]
    trio.bundle(UDP, duration="2s", **QUICK)
    with socket.socket(type=socket.SOCK_DGRAM) as tap:
        bob = host_and_port("udp://" + trio.hosts["agents"]["bob"]["address"])
        tap.bind(bob)
        tap.settimeout(60)
        ada = trio.node("ada")
        recorded = [tap.recv(2**16) for _ in range(20)]
        ada.kill()
        ada.wait()
    node = trio.node("bob")
    with socket.socket(type=socket.SOCK_DGRAM) as replayer:
        while node.poll() is None:
            for datagram in recorded:
                replayer.sendto(datagram, bob)
            time.sleep(0.1)
    said = " ".join(ends(node, 1).split())
    assert "it never heard another agent" in said
    assert "before this node began" in said


_WITH_A_FAST_CALENDAR = """
import time
true_time = time.time_ns
time.time_ns = lambda: true_time() + 4 * 10**9
from netemu.cli.app import main
main()
"""


def test_hosts_whose_calendars_differ_by_seconds_stop_together(trio, shell):
    del trio.hosts["observer"]
    trio.bundle(UDP, duration="12s", **QUICK)
    nodes = [trio.node("ada"), trio.node("bob")]
    time.sleep(2)
    arguments = "-c", _WITH_A_FAST_CALENDAR, "node", "bundles/agent-cy.bundle"
    for node in (shell.start(sys.executable, *arguments), *nodes):
        ends(node)
    assert np.ptp([path.stat().st_mtime for path in shell.folder.glob("agent-*.npz")]) < 1.5
    assert np.abs(saved(shell) - optimum(trio)).max() < 1e-8
