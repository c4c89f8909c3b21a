"""Which columns of a table say when, who and where."""

import re
from collections.abc import Sequence

from netemu.network.model import LINK_SETTINGS
from netemu.topology.quantities import quantity_of
from netemu.units import TIME_UNITS

_TIME = re.compile(
    rf"(?:t|ts|time|time_?stamp|date|date_?time)(?:_(?:in_)?(?P<unit>{'|'.join(TIME_UNITS)}))?"
)
_OTHERS = {
    "up": "up|is_?up|link_?up|connected|active|online|available|present|state|status",
    "node": "(?:node|agent|radio|device|vehicle|client|host)(?:_?(?:id|name))?|id|name",
    "x": "(?:pos_?)?x(?:_?pos)?(?:_m)?",
    "y": "(?:pos_?)?y(?:_?pos)?(?:_m)?",
    "z": "(?:pos_?)?z(?:_?pos)?(?:_m)?",
    "range": "(?:radio_?)?range(?:_m)?",
    "source": "i|u",
    "target": "j|v",
}
ROLES = ("up", "node", "x", "y", "z", "range")  # beside those of a table of edges
_ENDS = ("source", "target")
_FEWEST_HEADINGS = 3  # as in t i j


def role_of(heading: str) -> str | None:
    """What a heading says of its column: "time", one of `ROLES`, an end, or a link setting."""
    words = _words(heading)
    if _TIME.fullmatch(words):
        return "time"
    if words in LINK_SETTINGS and not quantity_of(heading):
        return words
    return next((role for role, names in _OTHERS.items() if re.fullmatch(names, words)), None)


def is_traced(role: str) -> bool:
    """Whether a user's role is a time with its unit, or a setting that only a trace can give."""
    return role_of(role) == "time" or role in LINK_SETTINGS


def time_unit(*headings: str) -> str:
    """The first unit that these headings of a time name, or else seconds."""
    matches = (_TIME.fullmatch(_words(heading)) for heading in headings)
    return next((match["unit"] for match in matches if match and match["unit"]), "s")


def is_timed(header: Sequence[str], stated: dict[int, str] | None = None) -> bool:
    """Whether a table has a column of times, given the roles that the user has `stated`."""
    return any(role_of((stated or {}).get(k, text)) == "time" for k, text in enumerate(header))


def is_trace_header(cells: Sequence[str]) -> bool:
    """A node may be called t, so a time is a heading only beside others that are known."""
    known = sum(bool(role_of(cell) or quantity_of(cell) or cell in _ENDS) for cell in cells)
    return is_timed(cells) and known >= _FEWEST_HEADINGS


def _words(heading: str) -> str:
    return re.sub(r"[\s_()\[\]-]+", "_", heading.lower()).strip("_")
