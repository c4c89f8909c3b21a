"""LIBSVM text: a label and then index:value pairs, on each line."""

import io
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from netemu.data.dataset import Dataset, Reading, check_size
from netemu.data.missing import complete
from netemu.errors import InputError

_ROW = re.compile(
    r"^[ \t]*[-+.\d][^\s:#;]*(?:[ \t]+(?:qid|\d+):[-+.\deE]+)+[ \t]*(?:#.*)?$", re.MULTILINE
)
_HEAD_CHARACTERS = 2**16  # enough to get past comments, and rows with no feature


class NamedText(NamedTuple):
    """A file's name and its content."""

    name: str
    text: str


def is_libsvm(text: str) -> bool:
    """Whether a line near the start is a label and index:value pairs."""
    return bool(_ROW.search(text, 0, text.find("\n", _HEAD_CHARACTERS) + 1 or len(text)))


def read_libsvm(texts: Sequence[NamedText], reading: Reading) -> list[Dataset]:
    """One block for each text, all of one width. Indices start at 1 unless a 0 appears."""
    from scipy import sparse

    parsed = [_parse(name, text) for name, text in texts]
    first = 0 if any((features.indices == 0).any() for features, _ in parsed) else 1
    if reading.partial and (first == 0 or reading.dimension is None):
        raise InputError(
            f"{texts[0].name} cannot show which columns the other agents have; "
            "number its columns from 1, and set problem.dimension"
        )
    width = max(features.shape[1] for features, _ in parsed) - first
    if width > (reading.dimension or width):
        raise InputError(f"{texts[0].name} has {width:,} columns; raise problem.dimension to that")
    width = reading.dimension or width
    blocks = []
    for (name, text), (features, labels) in zip(texts, parsed, strict=True):
        check_size(name, len(labels), width, features.nnz)
        shifted = (features.data, features.indices - first, features.indptr)
        features = sparse.csr_array(shifted, shape=(len(labels), width))
        block = Dataset(name, features, labels, _Lines(name, text))
        blocks.append(complete(block, reading, lambda column: str(column + first)))
    return blocks


class _Lines:
    """Names the line of a row, which blank lines and comments push down."""

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        filled = [bool(line.partition("#")[0].strip()) for line in text.split("\n")]
        self.numbers = np.flatnonzero(filled) + 1

    def __call__(self, row: int) -> str:
        return f"{self.name}, line {self.numbers[row]}"


def _load(text: str) -> Any:
    from sklearn.datasets import load_svmlight_file

    return load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)


def _parse(name: str, text: str) -> Any:
    try:
        return _load(text)
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"{name}, line {_first_bad_line(text)}: {str(error).rstrip('.')}; a LIBSVM line is a "
            "number and then index:value pairs, with rising indices"
        ) from None


def _first_bad_line(text: str) -> int:
    """scikit-learn does not say where it failed, so bisect."""
    lines = text.split("\n")
    low, high = 0, len(lines)
    while high - low > 1:
        middle = (low + high) // 2
        try:
            _load("\n".join(lines[low:middle]))
            low = middle
        except (ValueError, OverflowError):
            high = middle
    return high
