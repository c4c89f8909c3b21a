"""Mahimahi's files of capacity: each line is a millisecond at which 1,500 bytes may pass."""

from array import array
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from netemu import limits
from netemu.errors import InputError
from netemu.network.capacity import Capacity
from netemu.network.settings import FileName
from netemu.units import MILLISECOND

_MOST_DIGITS = 11  # three years


class Rates:
    """Turns a scenario's rates into numbers, and reads each file once."""

    def __init__(self) -> None:
        self._read: dict[str, Capacity] = {}

    def of(self, rate: float | FileName) -> float:
        """The rate itself, or the capacity in the file that it names."""
        if not isinstance(rate, FileName):
            return rate
        if rate not in self._read:
            self._read[rate] = read_capacity(Path(rate))
        return self._read[rate]

    def within(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """A link's settings, with a capacity in place of a file's name."""
        return {key: self.of(value) for key, value in settings.items()}


def read_capacity(path: Path) -> Capacity:
    """Raise InputError, with the line, unless these are whole milliseconds in order."""
    chances = array("q")
    for number, line in enumerate(_lines(path), 1):
        text = line.strip()
        if not text or text.startswith("#"):
            continue
        if not text.isdecimal() or len(text) > _MOST_DIGITS:
            raise InputError(
                f"{path.name}, line {number}: {text[:40]!r} is not a whole number of "
                "milliseconds, which is all that a line of a Mahimahi file holds"
            )
        time = int(text) * MILLISECOND
        if chances and time < chances[-1]:
            raise InputError(f"{path.name}, line {number}: {text} is before the line above it")
        chances.append(time)
    if not chances or not chances[-1]:
        raise InputError(f"{path.name} has no time after 0, so it has no length to repeat")
    return Capacity(chances)


def _lines(path: Path) -> list[str]:
    try:
        if path.stat().st_size > limits.GRAPH_FILE_BYTES:
            raise InputError(f"{path.name} is past {limits.GRAPH_FILE_BYTES // 2**20} MiB")
        return path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    except OSError as error:
        raise InputError(
            f'{path.name!r} is not a rate such as "10Mbit/s", and cannot be read as a Mahimahi '
            f"file: {error.strerror} ({path})"
        ) from None
