"""Bounding what watching costs, however large the run and however many pages ask."""

import time
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")

_SHARE = 0.01  # of one core
_SHORTEST, _LONGEST = 0.25, 10.0  # seconds for which a value is kept


class Paced(Generic[T]):
    """The latest result of `read`.

    That is called again only when `version` has changed, and its last cost is earned back.
    """

    _value: T

    def __init__(self, read: Callable[[], T], version: Callable[[], object]) -> None:
        self._read = read
        self._version = version
        self._version_read: object = None
        self._due = 0.0

    def get(self) -> T:
        """It raises what `read` raises."""
        if time.monotonic() < self._due:
            return self._value
        version = self._version()
        if version != self._version_read:
            began = time.thread_time()
            self._value, self._version_read = self._read(), version
            earned_in = (time.thread_time() - began) / _SHARE
            self._due = time.monotonic() + min(max(earned_in, _SHORTEST), _LONGEST)
        return self._value

    def expire(self) -> None:
        """The next `get` does not wait for the cost to be earned."""
        self._due = 0.0
