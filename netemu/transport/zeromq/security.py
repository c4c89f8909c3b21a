"""CURVE keys, fresh for each run, and the authenticator that admits only the peers who belong.

A CURVE server with no ZAP handler admits any client that knows its public key. So every bound
socket has one: an inbox admits the agent's in-neighbours, and the observer the run's agents.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import zmq
from zmq.utils import z85

from netemu.driver import Bundle

OBSERVER = -1  # its number among the parties, where agents have theirs


@dataclass(frozen=True)
class Keyring:
    """One party's own pair, and the public keys of those whom it calls and admits, by agent."""

    public: bytes
    secret: bytes = field(repr=False)
    calls: Mapping[int, bytes]
    admits: Mapping[int, bytes]

    def serve(self, socket: zmq.Socket[bytes]) -> None:
        """Make the socket a CURVE server, before it is bound."""
        socket.curve_server = True
        socket.curve_secretkey = self.secret

    def call(self, socket: zmq.Socket[bytes], peer: int) -> None:
        """Make the socket a CURVE client of `peer`, before it is connected."""
        socket.curve_serverkey = self.calls[peer]
        socket.curve_publickey = self.public
        socket.curve_secretkey = self.secret


def make_keyrings(bundles: Sequence[Bundle]) -> dict[int, Keyring]:
    """One for each agent, and one for the OBSERVER."""
    agents = range(len(bundles))
    public, secret = {}, {}
    for party in (*agents, OBSERVER):
        public[party], secret[party] = zmq.curve_keypair()

    def keyring(party: int, calls: Iterable[int], admits: Iterable[int]) -> Keyring:
        called = {peer: public[peer] for peer in calls}
        admitted = {peer: public[peer] for peer in admits}
        return Keyring(public[party], secret[party], called, admitted)

    keyrings = {OBSERVER: keyring(OBSERVER, calls=(), admits=agents)}
    for agent, bundle in enumerate(bundles):
        senders = [link.sender for link in bundle.links]
        keyrings[agent] = keyring(agent, calls=[*bundle.listeners, OBSERVER], admits=senders)
    return keyrings


class ZapAuthenticator:
    """A context's ZAP handler (RFC 27). An admitted agent's number becomes its "User-Id".

    pyzmq's own needs a thread or `zmq.asyncio`. This one is polled by whoever owns the context.
    """

    def __init__(self, context: zmq.Context[zmq.Socket[bytes]], keys: Keyring) -> None:
        self._agents = {z85.decode(key): agent for agent, key in keys.admits.items()}
        self.socket = context.socket(zmq.REP)
        self.socket.linger = 0
        self.socket.bind("inproc://zeromq.zap.01")

    def answer(self) -> None:
        """Decide on every client that is waiting."""
        while self.socket.poll(0):
            version, request, *_, key = self.socket.recv_multipart()
            if key in self._agents:
                status, user = b"200", b"%d" % self._agents[key]
            else:
                status, user = b"400", b""
            text = metadata = b""
            self.socket.send_multipart((version, request, status, text, user, metadata))
