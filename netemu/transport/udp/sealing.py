"""Sealing datagrams with ChaCha20-Poly1305, and telling one that has come before.

A datagram is [sender, session, counter] in the clear, and then the sealed piece. A session is a
random name that a process draws when it starts. Its key is derived from that name and the link's
key, and the counter is the nonce. So no nonce repeats under a key, however often a bundle is run.
"""

import secrets
import struct
from hashlib import blake2b
from typing import NamedTuple

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

from netemu.errors import BadFrame
from netemu.transport.udp.keys import KEY_BYTES

_SESSION_BYTES = 12
_HEADER = struct.Struct(f"!I{_SESSION_BYTES}sQ")
_NONCE_BYTES = 12
_TAG_BYTES = 16
SEAL_BYTES = _HEADER.size + _TAG_BYTES
_WINDOW = 1024  # datagrams by which one may be overtaken, and still be taken


class Header(NamedTuple):
    """What a datagram claims, before it has been opened."""

    sender: int
    session: bytes
    counter: int


def read_header(datagram: bytes) -> Header:
    """Raise BadFrame if it is too short to be a sealed datagram."""
    if len(datagram) < SEAL_BYTES:
        raise BadFrame("the datagram is too short")
    return Header(*_HEADER.unpack_from(datagram))


class Sealer:
    """The sending end of one link, for the life of one process."""

    def __init__(self, sender: int, link_key: bytes) -> None:
        self._sender = sender
        self._session = secrets.token_bytes(_SESSION_BYTES)
        self._cipher = _cipher(link_key, self._session)
        self._counter = 0

    def seal(self, piece: bytes) -> bytes:
        """The next datagram."""
        self._counter += 1
        header = _HEADER.pack(self._sender, self._session, self._counter)
        return header + self._cipher.encrypt(self._counter.to_bytes(_NONCE_BYTES), piece, header)


class Session:
    """The receiving end of one `Sealer`, with the anti-replay window of IPsec (RFC 4303)."""

    def __init__(self, link_key: bytes, name: bytes) -> None:
        self.name = name
        self._cipher = _cipher(link_key, name)
        self._highest = 0
        self._seen = 0  # bit k is set if the counter `_highest` − k has come

    def open(self, datagram: bytes, counter: int) -> bytes:
        """The piece. Raise BadFrame if it was not sealed in this session, or has come before."""
        behind = self._highest - counter
        if behind >= _WINDOW or (behind >= 0 and self._seen >> behind & 1):
            raise BadFrame("the datagram has come before")
        header, sealed = datagram[: _HEADER.size], datagram[_HEADER.size :]
        try:
            piece = self._cipher.decrypt(counter.to_bytes(_NONCE_BYTES), sealed, header)
        except InvalidTag:
            raise BadFrame("the keys differ, so a bundle may be stale") from None
        if behind >= 0:
            self._seen |= 1 << behind
        else:
            self._seen = (self._seen << min(-behind, _WINDOW) | 1) & (2**_WINDOW - 1)
            self._highest = counter
        return piece


def _cipher(link_key: bytes, session: bytes) -> ChaCha20Poly1305:
    return ChaCha20Poly1305(blake2b(session, key=link_key, digest_size=KEY_BYTES).digest())
