"""Who gets through a socket, and what a broken connection does to a run that needs every frame."""

import select
import socket
import threading
import time
from contextlib import closing, suppress

import msgpack
import numpy as np
import pytest
import zmq
from zmq.utils.monitor import recv_monitor_message

from netemu.driver.reports import Ended, Sample, encode_report
from netemu.engines.bundle_file import read_bundle_file
from netemu.transport.zeromq.security import OBSERVER, Keyring
from tests.deploy.tools import LOSSY, await_listener
from tests.deploy.trio import NAMES
from tests.shell import ends

ENDLESS = {"clock": "virtual", "iterations": 10**8, "step": 0.1}


class Cable(threading.Thread):
    """It carries TCP from 127.0.0.1 to the same port of 127.0.0.2, until it is damaged."""

    def __init__(self, place):
        super().__init__(daemon=True)
        place["bind"] = "127.0.0.2"
        self.damage = None
        self._port = int(place["address"].rpartition(":")[2])
        self._server = socket.create_server(("127.0.0.1", self._port))
        self._ends = {}
        self.swallowing = False
        self.start()

    def run(self):
        while self.damage != "removed":
            if self.damage == "reset":
                self._hang_up(*self._ends)
                self.damage, self.swallowing = None, False
            heard = [] if self.damage else [self._server, *self._ends]
            for end in select.select(heard, [], [], 0.05)[0][:1]:
                self._join() if end is self._server else self._pass_on(end)
        self._hang_up(*self._ends)
        self._server.close()

    def close(self):
        self.damage = "removed"
        self.join()

    def _join(self):
        near = self._server.accept()[0]
        try:
            far = socket.create_connection(("127.0.0.2", self._port))
            self._ends |= {near: far, far: near}
        except ConnectionError:
            near.close()

    def _pass_on(self, end):
        with suppress(ConnectionError):
            if data := end.recv(2**16):
                return None if self.swallowing else self._ends[end].sendall(data)
        return self._hang_up(end, self._ends[end])

    def _hang_up(self, *ends):
        for end in ends:
            del self._ends[end]
            end.close()


def failure_after(damage, place, trio):
    with closing(Cable(place)) as cable:
        trio.bundle(**ENDLESS)
        observer, nodes = trio.observer(), list(map(trio.node, NAMES))
        trio.shell.await_rows(observer, 1)
        cable.damage = damage
        for process in (observer, *nodes):
            ends(process, 1)
    return trio.shell.summary()["reason"]


@pytest.mark.parametrize("damage", ["reset", pytest.param("silent", marks=pytest.mark.deploy)])
@pytest.mark.slow
def test_a_broken_link_fails_the_run_by_name(trio, damage):
    assert "the link bob → cy broke" in failure_after(damage, trio.hosts["agents"]["cy"], trio)


@pytest.mark.parametrize("damage", ["reset", pytest.param("silent", marks=pytest.mark.deploy)])
@pytest.mark.slow
def test_a_broken_connection_to_the_observer_fails_the_run(trio, damage):
    trio.hosts["observer"] = place = {"address": trio.hosts["observer"]}
    assert "its connection to the observer broke" in failure_after(damage, place, trio)


@pytest.mark.slow
def test_last_reports_that_are_lost_in_flight_are_sent_again(trio):
    trio.hosts["observer"] = place = {"address": trio.hosts["observer"]}
    with closing(Cable(place)) as cable:
        trio.bundle(loss=0.01, duration="2s", step=0.01, latency="5ms")
        observer, nodes = trio.observer(), list(map(trio.node, NAMES))
        trio.shell.await_rows(observer, 1)
        cable.swallowing = True
        time.sleep(4)  # past the run's end, and short of the silence limit
        cable.damage = "reset"
        for process in (observer, *nodes):
            ends(process)
    for row, name in zip(trio.shell.x(), NAMES, strict=True):
        assert (row == trio.shell.x(f"agent-{name}.npz")[0]).all()
    assert not trio.shell.has_event("died")


@pytest.mark.slow
def test_a_link_that_never_connects_is_named(trio):
    trio.hosts["agents"]["cy"]["bind"] = "127.0.0.2"
    trio.bundle(clock="virtual", **LOSSY)
    for name in NAMES:
        trio.node(name)
    for name in NAMES:
        trio.await_node(name)
    ends(trio.observer("--wait=4s"), 1)
    assert "the link bob → cy did not connect within 4 s" in trio.shell.summary()["reason"]


@pytest.fixture
def context():
    context = zmq.Context()
    yield context
    context.destroy(0)


def endpoints_of(trio, name):
    return read_bundle_file("node", trio.shell.folder / f"bundles/agent-{name}.bundle").endpoints


def knock(context, kind, address, keys, peer, messages):
    """Send the messages to a server that is listening. Return whether it let the client in."""
    await_listener(address.removeprefix("tcp://"))
    client = context.socket(kind)
    if keys:
        keys.call(client, peer)
    events = client.get_monitor_socket(zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_DISCONNECTED)
    client.connect(address)
    for message in messages:
        with suppress(zmq.Again):
            client.send_multipart(message, zmq.NOBLOCK)
    admitted = recv_monitor_message(events)["event"] == zmq.EVENT_HANDSHAKE_SUCCEEDED
    client.disable_monitor()
    events.close()
    client.close(5000)
    return admitted


@pytest.mark.slow
def test_an_inbox_admits_only_its_in_neighbours(trio, context):
    trio.bundle(clock="virtual", **LOSSY)
    nodes = list(map(trio.node, NAMES))
    ada, bob = endpoints_of(trio, "ada"), endpoints_of(trio, "bob")
    inbox, cy = bob.listeners[2], 2
    ada_who_knows_cy = Keyring(ada.keys.public, ada.keys.secret, bob.keys.calls, {})
    assert not knock(context, zmq.PUSH, inbox, None, cy, [[b"no key"]] * 100)
    assert not knock(context, zmq.PUSH, inbox, ada_who_knows_cy, cy, [[b"wrong key"]] * 10)
    assert knock(context, zmq.PUSH, inbox, bob.keys, cy, [[b"right key, and no frame"]])
    for process in (trio.observer(), *nodes):
        ends(process)
    assert trio.shell.summary()["bad_frames"] == 1
    written = b"".join(path.read_bytes() for path in (trio.shell.folder / "run").iterdir())
    assert not any(key in written for key in (ada.keys.secret, *ada.keys.calls.values()))


@pytest.mark.slow
def test_the_observer_admits_only_its_agents_and_survives_their_garbage(trio, context):
    trio.bundle(clock="virtual", **LOSSY)
    observer, ada = trio.observer(), endpoints_of(trio, "ada")
    lie = [encode_report(Ended(1, "failed", cause="ada cannot speak for bob"))]
    garbage = [
        [b""],
        [b"\xc1"],
        [b"Ready"],
        [b"a", b"b", b"c"],
        [msgpack.packb(7)],
        [msgpack.packb(("Sample", 0))],
        [b"Ready", msgpack.packb((0, [99]))],
        [b"Gap", msgpack.packb((0, "bob"))],
        [encode_report(Sample(0, 0, 0, 0, 0, 0, 0, 0, 0, b"short"))],
        lie,
    ]
    stranger = Keyring(*zmq.curve_keypair(), ada.keys.calls, {})
    assert not knock(context, zmq.DEALER, ada.observer, None, OBSERVER, [lie])
    assert not knock(context, zmq.DEALER, ada.observer, stranger, OBSERVER, [lie])
    nodes = list(map(trio.node, NAMES))
    assert knock(context, zmq.DEALER, ada.observer, ada.keys, OBSERVER, garbage * 20)
    for process in (observer, *nodes):
        ends(process)
    assert trio.shell.summary()["distance"] < 1e-6
    assert np.isfinite(trio.shell.x()).all()
