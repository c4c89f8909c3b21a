"""Settings that are values of x, `start` and `problem.optimum`: numbers, or a .npy file of them."""

from pathlib import Path
from typing import Any

import numpy as np

from netemu.errors import InputError
from netemu.vectors import Vector

ARRAY_SUFFIX = ".npy"


def parse_numbers(value: Any) -> Vector:
    """A copy of a list or an array, in float64. Raise ValueError for anything else."""
    try:
        numbers = np.asarray(value)
    except (TypeError, ValueError, RuntimeError):
        numbers = np.array(None)
    if numbers.dtype.kind not in "iuf" or not numbers.ndim or not numbers.size:
        raise ValueError(f"{' '.join(repr(value).split()):.60} is not an array of numbers")
    return numbers.astype(np.float64)


def read_numbers(key: str, given: Vector | str | Path) -> Vector:
    """The array that the setting `key` holds, or names."""
    if isinstance(given, np.ndarray):
        return given
    try:
        return parse_numbers(np.lib.format.open_memmap(given, mode="r"))
    except OSError as error:
        raise InputError(f"{key}: cannot read {given}: {error.strerror}") from None
    except (ValueError, EOFError):
        raise InputError(f"{key}: {given} is not an array of numbers from numpy.save") from None
