"""Compressors for a protocol's messages. Each turns a vector into what `broadcast` can send.

    message = top_k(change, keep=0.1)
    heard = await node.broadcast(message)
    changes = {sender: expand(theirs) for sender, theirs in heard.items()}

A message holds only what a receiver needs, and a link charges its true size. All three are
contractions, ‖expand(message) − v‖ < ‖v‖ at least on average, as error feedback needs.
"""

import math
from typing import Any

import numpy as np

from netemu.errors import ProtocolError
from netemu.vectors import Indices, Vector

__all__ = ["Message", "expand", "quantise", "random_k", "top_k"]

Message = tuple[Any, ...]  # its kind, the vector's length, and then what that kind needs

_TOP_K, _RANDOM_K, _QUANTISED = range(3)
_SEEDS = 2**32
_FEWEST_BITS, _MOST_BITS = 2, 32  # one bit has no level for 0


def top_k(v: Vector, keep: float) -> Message:
    """The share `keep` of the entries, those of largest size, with their places."""
    places = np.sort(np.argsort(-np.abs(v), kind="stable")[: _kept(v, keep)])
    return _TOP_K, len(v), places.astype(np.min_scalar_type(len(v) - 1)), v[places]


def random_k(v: Vector, keep: float, rng: np.random.Generator) -> Message:
    """A random share `keep` of the entries, not rescaled. A seed stands for their places."""
    seed = int(rng.integers(_SEEDS))
    return _RANDOM_K, len(v), seed, v[_random_places(seed, len(v), _kept(v, keep))]


def quantise(v: Vector, bits: int) -> Message:
    """Each entry in so many bits: rounded to an even grid that holds 0 and ± the largest entry."""
    if not _FEWEST_BITS <= bits <= _MOST_BITS:
        raise ProtocolError(f"bits must be from {_FEWEST_BITS} to {_MOST_BITS}")
    _require_vector(v)
    v, reach = np.asarray(v, np.float64), _reach(bits)  # float32 cannot count 32 bits' levels
    spacing = np.abs(v).max(keepdims=True) / reach
    levels = np.rint(v / np.where(spacing > 0, spacing, 1)).clip(-reach, reach).astype(np.int64)
    digits = (levels + reach)[:, None] >> np.arange(bits) & 1
    return _QUANTISED, len(v), bits, spacing, np.packbits(digits).tobytes()


def expand(message: Message) -> Vector:
    """The vector that a compressor's message stands for."""
    kind, length, *contents = message
    v = np.zeros(length)
    if kind == _TOP_K:
        places, values = contents
        v[places] = values
    elif kind == _RANDOM_K:
        seed, values = contents
        v[_random_places(seed, length, len(values))] = values
    else:
        bits, spacing, packed = contents
        digits = np.unpackbits(np.frombuffer(packed, np.uint8), count=length * bits)
        v[:] = spacing * (digits.reshape(length, bits) @ 2 ** np.arange(bits) - _reach(bits))
    return v


def _require_vector(v: Vector) -> None:
    if np.ndim(v) != 1:
        raise ProtocolError(f"a compressor takes one vector, not an array of shape {np.shape(v)}")


def _kept(v: Vector, keep: float) -> int:
    _require_vector(v)
    if not 0 < keep <= 1:
        raise ProtocolError("keep must be above 0 and at most 1")
    return max(math.floor(keep * len(v) + 0.5), 1)


def _random_places(seed: int, length: int, count: int) -> Indices:
    return np.random.default_rng(seed).choice(length, count, replace=False)


def _reach(bits: int) -> int:
    """The number of levels on each side of 0."""
    return (1 << bits - 1) - 1
