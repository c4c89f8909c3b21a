"""The one layout of tables in the terminal.

It reads no markup, so a user's names stay as they were typed, and it is quick to import.
"""

import textwrap
from collections.abc import Sequence
from itertools import zip_longest

WIDTH = 80
_GAP = "  "


def text_table(
    rows: Sequence[Sequence[str]],
    *,
    indent: str = "",
    least_widths: Sequence[int] = (),
    wrap: bool = True,
) -> str:
    """The rows in left-aligned columns. An empty row is a blank line.

    With `wrap`, a row's last cell goes on in further lines where it would pass WIDTH.
    """
    columns = zip_longest(*(row[:-1] for row in rows), fillvalue="")
    needed = [max(map(len, column)) for column in columns]
    widths = [max(pair) for pair in zip_longest(needed, least_widths, fillvalue=0)]
    lines = []
    for row in rows:
        *cells, last = row or [""]
        padded = (cell.ljust(width) + _GAP for cell, width in zip(cells, widths, strict=False))
        start = indent + "".join(padded)
        if wrap and last.strip():
            under = " " * len(start)
            lines.append(textwrap.fill(last, WIDTH, initial_indent=start, subsequent_indent=under))
        else:
            lines.append((start + last).rstrip())
    return "\n".join(lines)
