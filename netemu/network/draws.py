"""The random numbers behind the fates of messages.

A link has one stream for each question that it asks of a message, and the n-th number of a stream
is a hash of the stream's key and n (Steele, Lea and Flood's SplitMix64). So a link's fates depend
on the seed and the link alone, and it makes no difference whether they are drawn for one link at a
time or for a million at once. Discovery has streams of its own, so the rest start at T₀.
"""

from collections.abc import Callable, Iterator
from enum import IntEnum, auto
from itertools import chain, count
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Draw = Callable[[], float]
Keys = TypeVar("Keys", int, NDArray[np.uint64])

_WORD = 2**64 - 1
_GOLDEN_GAMMA = 0x9E3779B97F4A7C15
_ROUNDS = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB))  # each a shift and a multiplier
_LAST_SHIFT = 31
_FRACTION_BITS = 53  # of a float64
_BLOCK = 256  # numbers that one link draws ahead: enough to hide the cost of NumPy's calls


class Question(IntEnum):
    """The first two are asked of each attempt to send, and the others of each message."""

    LOST = auto()
    CORRUPTED = auto()
    DELAY = auto()
    DUPLICATED = auto()
    SECOND_DELAY = auto()


def receiver_key(seed: int, receiver: Keys, born: int = 0) -> Keys:
    """What the streams of an agent's in-links are derived from."""
    key: Keys = _derived(_derived(_derived(0, seed & _WORD), born), receiver)
    return key


def stream_key(receiver: Keys, sender: Keys, question: Question, *, discovery: bool) -> Keys:
    """The key of one stream of a link, given its `receiver_key`."""
    key: Keys = _derived(_derived(receiver, sender), 2 * question + discovery)
    return key


def uniforms(keys: int | NDArray[np.uint64], places: NDArray[np.uint64]) -> NDArray[np.float64]:
    """The numbers in [0, 1) at these places of these streams. The two arguments broadcast."""
    bits = _scrambled(places * _GOLDEN_GAMMA + keys)
    bits >>= 64 - _FRACTION_BITS
    numbers: NDArray[np.float64] = bits.view(np.int64) * 2.0**-_FRACTION_BITS
    return numbers


def stream(receiver: int, sender: int, question: Question, *, discovery: bool) -> Draw:
    """A function that returns one stream's numbers in turn. It costs little until it is called."""

    def blocks() -> Iterator[memoryview]:
        key = stream_key(receiver, sender, question, discovery=discovery)
        for first in count(0, _BLOCK):
            yield uniforms(key, np.arange(first, first + _BLOCK, dtype=np.uint64)).data

    return chain.from_iterable(blocks()).__next__


def _derived(key: Any, name: Any) -> Any:
    return _scrambled((key + ((name + 1) * _GOLDEN_GAMMA & _WORD)) & _WORD)


def _scrambled(bits: Any) -> Any:
    """Of a whole number, or in place of an array of them."""
    for shift, multiplier in _ROUNDS:
        bits ^= bits >> shift
        bits *= multiplier
        if isinstance(bits, int):  # an array wraps round by itself
            bits &= _WORD
    bits ^= bits >> _LAST_SHIFT
    return bits
