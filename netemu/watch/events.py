"""The events as the page lists them. A fault sets off many epochs, which would bury it."""

import math
from collections.abc import Iterator, Sequence
from textwrap import shorten

from netemu.runfolder.tables import TableRow

_SAME_BURST = 1.0  # seconds between two epochs
_LONGEST_DETAIL = 70  # characters; an epoch may list every link that its map has gained


def condensed(events: Sequence[TableRow]) -> Iterator[TableRow]:
    """Each burst of epochs becomes one row, for the one that most agents took up.

    The others are maps that a few agents passed through on their way to it.
    """
    burst: list[TableRow] = []
    for event, following in zip(events, [*events[1:], None], strict=False):
        if event["event"] != "epoch":
            yield event
            continue
        burst.append(event)
        if not (following and _in_one_burst(event, following)):
            yield _row_for(burst)
            burst = []


def _row_for(burst: Sequence[TableRow]) -> TableRow:
    epoch = max(reversed(burst), key=_takers)
    detail = epoch["detail"].partition(", epoch ")[0]  # without its hash
    detail = shorten(detail, _LONGEST_DETAIL, placeholder=" …")
    if len(burst) > 1:
        detail += f" (the last of {len(burst):,})"
    return epoch | {"detail": detail}


def _takers(epoch: TableRow) -> float:
    """A row that names no agent stands for all."""
    agents = epoch.get("agents")
    return len(agents.split(", ")) if agents else math.inf


def _in_one_burst(event: TableRow, following: TableRow) -> bool:
    both_epochs = event["event"] == following["event"] == "epoch"
    return bool(both_epochs and following["time"] - event["time"] < _SAME_BURST)
