"""One link's two ends, with the datagrams between them in the test's hands."""

import numpy as np

from netemu.agent import Payload
from netemu.agent.payload import NUMBERS, make_sliced_tag, make_tag
from netemu.network import Frame
from netemu.transport.udp.inbox import Inbox
from netemu.transport.udp.pieces import cut
from netemu.transport.udp.sealing import Sealer

KEY = bytes(range(32))
SENDER, BEGAN, ROOM, LIMIT = 3, 1234, 80, 10_000
WHOLE, SLICED = make_tag(NUMBERS, b"", 0), make_sliced_tag(b"", 0, ROOM // 8)


def frame_of(sent, numbers=3, tag=WHOLE, rows=b""):
    body = np.arange(1.0, numbers + 1).tobytes()
    return Frame(SENDER, sent, sent, sent, Payload(tag, body, rows))


def datagrams_of(frame, sealer=None, turn=0, began=BEGAN):
    sealer = sealer or Sealer(SENDER, KEY)
    return [sealer.seal(piece) for piece in cut(frame, began, ROOM, turn)]


def new_inbox(check_run=lambda began, sent: None):
    return Inbox({SENDER: KEY}, LIMIT, check_run, packet_headers=28)


def frames_from(datagrams, inbox=None):
    inbox = inbox or new_inbox()
    for datagram in datagrams:
        inbox.take(datagram)
    frames = [arrival.frame for arrival in inbox.arrivals]
    inbox.arrivals.clear()
    return frames
