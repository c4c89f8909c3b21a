"""The coordinator's control socket: a ROUTER that every node calls.

Over TCP, whatever is not a well-formed message of the agent that sent it is dropped.
"""

from collections.abc import Iterator, Sequence

import zmq
from pydantic import TypeAdapter

from netemu.driver import Bundle
from netemu.driver.reports import EpochBegan, Sample, Trace, Traffic
from netemu.driver.timing import LAST
from netemu.errors import InputError
from netemu.transport.interface import Received
from netemu.transport.messages import Gap, NodeMessage, Order, Ready, decode_message, encode_order
from netemu.transport.zeromq import tcp
from netemu.transport.zeromq.security import Keyring, ZapAuthenticator
from netemu.transport.zeromq.sockets import bind

_POLL_MS = 20  # the longest wait for a message, and so the precision of a scheduled crash
_BATCH = 256  # messages read before anything else gets a turn
_LINGER_MS = 1000  # for the stop to reach a node that nothing else will end
_LONGEST_MESSAGE = 2**30  # bytes; over twice the longest x that netemu takes
_MOST_ARRIVALS = 2  # of a traced message: itself, and a duplicate


class ControlServer:
    """A `Switchboard` on plain sockets. It has no event loop, so it works inside a notebook's.

    address: where it is bound, with the port that the system chose for a "*".
    """

    def __init__(self, address: str, bundles: Sequence[Bundle], keys: Keyring | None = None):
        self.remote = keys is not None
        self.drained = True
        self.refused_keys = False
        self._failed_handshakes: zmq.Socket[bytes] | None = None
        self._bundles = bundles
        self._validators: dict[type, TypeAdapter[NodeMessage]] = {}
        self._authenticator: ZapAuthenticator | None = None
        self._context = zmq.Context()
        self._socket = self._context.socket(zmq.ROUTER)
        self._socket.linger = self._socket.rcvhwm = 0
        self._socket.router_mandatory = True
        self._socket.backlog = max(len(bundles), self._socket.backlog)
        self._poller = zmq.Poller()
        self._poller.register(self._socket, zmq.POLLIN)
        if keys:
            self._secure(address, keys)
        try:
            bind(self._socket, address)
        except InputError:
            self.close()
            raise
        self.address = self._socket.get_string(zmq.LAST_ENDPOINT)

    def receive(self) -> Iterator[Received]:
        """A batch of what has come. It waits a moment for the first."""
        self._poller.poll(_POLL_MS)
        if self._authenticator:
            self._authenticator.answer()
        while self._failed_handshakes and self._failed_handshakes.poll(0):
            self._failed_handshakes.recv_multipart()
            self.refused_keys = True
        self.drained = False
        for _ in range(_BATCH):
            try:
                route = self._socket.recv(zmq.NOBLOCK)
            except zmq.Again:
                self.drained = True
                return
            parts = [self._socket.recv(copy=False)]
            while parts[-1].more:
                parts.append(self._socket.recv(copy=False))
            try:
                message = decode_message([part.bytes for part in parts])
                if self.remote:
                    self._check(message, agent=int(parts[0].get("User-Id")))
            except (ValueError, TypeError, KeyError):
                continue
            yield Received(route, message)

    def send(self, route: bytes, order: Order) -> bool:
        """Send without blocking. Return whether the connection still stands."""
        try:
            self._socket.send_multipart((route, encode_order(order)), zmq.NOBLOCK)
        except zmq.ZMQError as error:
            return error.errno != zmq.EHOSTUNREACH
        return True

    def close(self) -> None:
        """Close the socket. Over TCP, unsent orders get a moment to leave."""
        if self._failed_handshakes:
            self._socket.disable_monitor()  # or an event with no reader would block ZeroMQ's thread
        self._context.destroy()

    def _secure(self, address: str, keys: Keyring) -> None:
        self._authenticator = ZapAuthenticator(self._context, keys)
        self._poller.register(self._authenticator.socket, zmq.POLLIN)
        keys.serve(self._socket)
        self._failed_handshakes = self._socket.get_monitor_socket(
            zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL | zmq.EVENT_HANDSHAKE_FAILED_AUTH
        )
        tcp.tune(self._socket, address, self._bundles[0])
        self._socket.linger = _LINGER_MS
        self._socket.maxmsgsize = _LONGEST_MESSAGE

    def _check(self, message: NodeMessage, agent: int) -> None:
        kind = type(message)
        if kind not in self._validators:
            self._validators[kind] = TypeAdapter(kind)
        checked = self._validators[kind].validate_python(message)
        if checked.agent != agent or not _fits(message, self._bundles[agent], len(self._bundles)):
            raise ValueError("this agent cannot have said that")


def _fits(message: NodeMessage, bundle: Bundle, agents: int) -> bool:
    """Whether it speaks only of this agent's own links, and of an x of the right length."""
    senders = {link.sender for link in bundle.links}
    match message:
        case Sample(mark=mark, x=x):
            whole = x is None or (type(x) is bytes and len(x) == 8 * len(bundle.setup.objective.x0))
            return whole and 0 <= mark <= LAST
        case Traffic(links=links, silent=silent):
            reported = {link.sender for link in links}
            return set(silent) <= reported <= senders
        case EpochBegan(members=members, senders=heard):
            return set(heard) <= {*senders, bundle.setup.id} and all(
                0 <= member < agents for member in members
            )
        case Trace(messages=messages):
            return all(
                traced.sender in senders and len(traced.arrivals) <= _MOST_ARRIVALS
                for traced in messages
            )
        case Ready(unreached=unreached):
            return set(unreached) <= set(bundle.listeners)
        case Gap(sender=sender):
            return sender in senders
    return True
