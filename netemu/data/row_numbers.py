"""Columns that name their rows and measure nothing, as pandas' reset_index writes them."""

import re
from collections.abc import Iterator

import numpy as np

from netemu.data.dataset import Encoding
from netemu.vectors import Vector

_HEADING = re.compile(r"index|idx|level_\d+|unnamed: 0|row|(?:.*[ _.]|row)?id", re.IGNORECASE)


def row_number_notes(features: Vector, encoding: Encoding) -> Iterator[str]:
    """A note for each feature of one table that is headed as an index, and counts like one."""
    place = 0
    for column in encoding.features:
        headed = _HEADING.fullmatch(column.title.strip()) and column.categories is None
        if headed and _counts_rows(features[:, place]):
            yield (
                f"the column {column.title!r} seems only to number the rows, but is used as a "
                "feature; list it in problem.ignore to leave it out"
            )
        place += len(column.categories or [column.title])


def _counts_rows(numbers: Vector) -> bool:
    """Rows may have been shuffled or left out, and frames that were joined count again."""
    if len(numbers) < 2 or not np.array_equal(numbers, numbers.round()):
        return False
    rising = np.count_nonzero(np.diff(numbers) == 1)
    return bool(2 * rising > len(numbers) or len(np.unique(numbers)) == len(numbers))
