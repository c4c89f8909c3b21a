"""From whatever datagrams arrive to the frames of this agent's own in-links.

Memory is bounded whatever arrives: each in-link has one session and one unfinished frame, and a
datagram changes neither until it has been opened with that link's key.
"""

from collections import deque
from collections.abc import Callable, Mapping
from typing import NamedTuple

from netemu.errors import BadFrame
from netemu.network import Frame
from netemu.transport.udp.pieces import Assembly, Piece, read_piece
from netemu.transport.udp.sealing import Header, Session, read_header

# It is given a frame's `began` and `sent`, and raises BadFrame unless they are of this run.
RunCheck = Callable[[int, int], None]


class Arrival(NamedTuple):
    """A frame, and the bytes that its packets took on the wire."""

    frame: Frame
    wire_bytes: int


class Inbox:
    """`take` each datagram, and read `arrivals` before the next.

    keys: by sender.
    limit: the most bytes that a frame may have.
    packet_headers: the bytes that UDP and IP put before a datagram.
    """

    def __init__(
        self, keys: Mapping[int, bytes], limit: int, check_run: RunCheck, packet_headers: int
    ) -> None:
        self.arrivals: deque[Arrival] = deque()
        self._links = {sender: _InLink(sender, key, self.arrivals) for sender, key in keys.items()}
        self._limit = limit
        self._check_run = check_run
        self._packet_headers = packet_headers

    def take(self, datagram: bytes) -> None:
        """Raise BadFrame if it is a stranger's, damaged, replayed, or of another run."""
        header = read_header(datagram)
        link = self._links.get(header.sender)
        if link is None:
            raise BadFrame("no link comes from that sender")
        session = link.session_of(header)
        piece = read_piece(session.open(datagram, header.counter), self._limit)
        self._check_run(piece.envelope.began, piece.envelope.sent)
        link.add(session, piece, len(datagram) + self._packet_headers)


class _InLink:
    def __init__(self, sender: int, key: bytes, arrivals: deque[Arrival]) -> None:
        self._sender = sender
        self._key = key
        self._arrivals = arrivals
        self._session: Session | None = None
        self._newest = -1  # when the newest frame was sent
        self._newest_date = -1  # and when that was by its sender's calendar
        self._assembly: Assembly | None = None
        self._wire_bytes = 0  # of the assembly

    def session_of(self, header: Header) -> Session:
        if self._session and self._session.name == header.session:
            return self._session
        return Session(self._key, header.session)

    def add(self, session: Session, piece: Piece, wire_bytes: int) -> None:
        envelope = piece.envelope
        date = envelope.began + envelope.sent
        is_newer = envelope.sent > self._newest
        if session is not self._session:
            # A restarted sender's frames are later than all of its earlier life's. Those of an
            # earlier run may be later by that run's clock, but not by the sender's calendar.
            if not is_newer or date <= self._newest_date:
                raise BadFrame("the datagram is from an earlier life of its sender")
            self._session = session
        if is_newer:
            self._hand_over()
            self._newest, self._newest_date = envelope.sent, date
            self._assembly = Assembly(piece)
        if self._assembly and self._assembly.envelope == envelope:
            self._wire_bytes += wire_bytes
            if self._assembly.add(piece):
                self._hand_over()
        elif len(piece.data) == envelope.body_bytes + envelope.rows_bytes:
            overtaken = Assembly(piece)
            overtaken.add(piece)
            self._deliver(overtaken, wire_bytes)

    def _hand_over(self) -> None:
        if self._assembly:
            self._deliver(self._assembly, self._wire_bytes)
        self._assembly, self._wire_bytes = None, 0

    def _deliver(self, assembly: Assembly, wire_bytes: int) -> None:
        frame = assembly.frame(self._sender)
        if frame:
            self._arrivals.append(Arrival(frame, wire_bytes))
