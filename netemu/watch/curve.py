"""Following metrics.csv as it grows, so that each row is read once and sent to each page once."""

import math
import os
from pathlib import Path
from typing import Any

from netemu.runfolder.tables import TableRow, parse_table


class GrowingCurve:
    """The rows so far. A run may write the file anew, which begins another `edition` of them."""

    def __init__(self, path: Path) -> None:
        self.rows: list[TableRow] = []
        self.edition = 0
        self._path = path
        self._identity: tuple[object, ...] = ()
        self._read_to = 0

    def update(self, *, over: bool) -> None:
        """Take the new whole lines. When a run is `over`, it may have replaced its last rows."""
        with self._path.open("rb") as file:
            heading = file.readline()
            identity = os.fstat(file.fileno()).st_ino, heading, over
            if identity != self._identity:
                self.rows, self.edition = [], self.edition + 1
                self._identity, self._read_to = identity, len(heading)
            file.seek(self._read_to)
            added = file.read()
        lines = added[: added.rfind(b"\n") + 1]
        self.rows += parse_table((heading + lines).decode("utf-8-sig"))
        self._read_to += len(lines)

    def after(self, edition: int, count: int) -> dict[str, Any]:
        """By column, what a page lacks that has `count` rows of that edition."""
        first = count if edition == self.edition else 0
        names = self.rows[0] if self.rows else ()
        columns = {name: [finite(row[name]) for row in self.rows[first:]] for name in names}
        return {"edition": self.edition, "first": first, "columns": columns}


def finite(number: float | None) -> float | None:
    """JSON has no infinity and no NaN."""
    return number if number is not None and math.isfinite(number) else None
