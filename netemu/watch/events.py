"""The events as the page lists them. A fault sets off many epochs, which would bury it."""

from collections.abc import Iterator, Sequence
from textwrap import shorten

from netemu.runfolder.tables import TableRow

_SAME_BURST = 1.0  # seconds between two epochs
_LONGEST_DETAIL = 70  # characters; an epoch may list every link that its map has gained


def condensed(events: Sequence[TableRow]) -> Iterator[TableRow]:
    """Each burst of epochs becomes one row, which describes the last."""
    earlier = 0
    for event, following in zip(events, [*events[1:], None], strict=False):
        if following and _in_one_burst(event, following):
            earlier += 1
        elif event["event"] == "epoch":
            detail = event["detail"].partition(", epoch ")[0]  # without its hash
            detail = shorten(detail, _LONGEST_DETAIL, placeholder=" …")
            if earlier:
                detail += f" (the last of {earlier + 1:,})"
            yield event | {"detail": detail}
            earlier = 0
        else:
            yield event


def _in_one_burst(event: TableRow, following: TableRow) -> bool:
    both_epochs = event["event"] == following["event"] == "epoch"
    return bool(both_epochs and following["time"] - event["time"] < _SAME_BURST)
