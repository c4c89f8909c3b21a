"""CURVE keys, fresh for each run, and the gate that admits only the peers who belong.

A CURVE server with no ZAP handler admits any client that knows its public key. So every bound
socket has a gate: an inbox admits the agent's in-neighbours, and the observer the run's agents.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import zmq
from zmq.utils import z85

from netemu.driver import Bundle

OBSERVER = -1


@dataclass(frozen=True)
class Keyring:
    """One party's own pair, and the public keys of those whom it calls and admits, by agent."""

    public: bytes
    secret: bytes = field(repr=False)
    calls: Mapping[int, bytes]
    admits: Mapping[int, bytes]

    def serve(self, socket: zmq.Socket[bytes]) -> None:
        socket.curve_server = True
        socket.curve_secretkey = self.secret

    def call(self, socket: zmq.Socket[bytes], peer: int) -> None:
        socket.curve_serverkey = self.calls[peer]
        socket.curve_publickey = self.public
        socket.curve_secretkey = self.secret


def make_keyrings(bundles: Sequence[Bundle]) -> dict[int, Keyring]:
    """One for each agent, and one for the OBSERVER."""
    agents = range(len(bundles))
    pairs = {party: zmq.curve_keypair() for party in (*agents, OBSERVER)}

    def keyring(party: int, calls: Sequence[int], admits: Sequence[int]) -> Keyring:
        called, admitted = ({peer: pairs[peer][0] for peer in peers} for peers in (calls, admits))
        return Keyring(*pairs[party], called, admitted)

    return {OBSERVER: keyring(OBSERVER, (), agents)} | {
        agent: keyring(agent, [*b.listeners, OBSERVER], [link.sender for link in b.links])
        for agent, b in enumerate(bundles)
    }


class Gate:
    """A context's ZAP handler (RFC 27). An admitted agent's number becomes its "User-Id"."""

    def __init__(self, context: zmq.Context[zmq.Socket[bytes]], keys: Keyring) -> None:
        self._agents = {z85.decode(key): agent for agent, key in keys.admits.items()}
        self.socket = context.socket(zmq.REP)
        self.socket.linger = 0
        self.socket.bind("inproc://zeromq.zap.01")

    def answer(self) -> None:
        """Decide on every client that is waiting."""
        while self.socket.poll(0):
            version, request, *_, key = self.socket.recv_multipart()
            agent = self._agents.get(key)
            verdict = (b"400", b"", b"") if agent is None else (b"200", b"", b"%d" % agent)
            self.socket.send_multipart((version, request, *verdict, b""))
