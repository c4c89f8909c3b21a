"""Bounding what watching costs, however large the run and however many pages ask."""

import time
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")

_SHARE = 0.01  # of one core
_SHORTEST, _LONGEST = 0.25, 10.0  # seconds for which a value is kept


class Paced(Generic[T]):
    """The latest result of `read`, which is called again only when its last cost is earned back."""

    def __init__(self, read: Callable[[], T]) -> None:
        self._read = read
        self._due = 0.0

    def get(self) -> T:
        """It raises what `read` raises."""
        if time.monotonic() >= self._due:
            began = time.thread_time()
            self._value = self._read()
            earned_in = (time.thread_time() - began) / _SHARE
            self._due = time.monotonic() + min(max(earned_in, _SHORTEST), _LONGEST)
        return self._value

    def expire(self) -> None:
        """The next `get` reads afresh."""
        self._due = 0.0
