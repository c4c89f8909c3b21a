"""Short names for keys, values and groups, in the terminal and in plots."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import PurePath

from netemu.scenario.settings import MAIN_KEYS
from netemu.sweeps.axes import Shown
from netemu.sweeps.cells import ShownSettings

_PATH = re.compile(r"^[./~]|/[^/]*\.[A-Za-z][^/]*$")  # and not a rate such as 1Mbit/s
MAIN = {f"{table}.{key}": table for table, key in MAIN_KEYS.items()}
_MEASURE_FORMATS = {"test_accuracy": "{:.2%}", "objective": "{:.5g}"}


def measure_format(measure: str) -> Callable[[float], str]:
    """How a table writes this measure."""
    return _MEASURE_FORMATS.get(measure, "{:.2g}").format


def short_key(key: str) -> str:
    """As its flag is spelt: "protocol" for protocol.name, and "loss" for links.loss."""
    return MAIN.get(key) or key.rpartition(".")[2]


def short_value(value: Shown | None) -> str:
    """A value as a scenario file would spell it, on one line."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        return value if value.isprintable() else repr(value)
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def shortened(rows: Sequence[ShownSettings]) -> list[ShownSettings]:
    """The same rows, with a file's name for its path where no other file has that name."""
    names = _file_names(value for row in rows for value in row.values())
    return [{key: names.get(value, value) for key, value in row.items()} for row in rows]


def label(settings: Mapping[str, Shown], keys: Iterable[str]) -> str:
    """Such as "dsgt, step 0.1"."""
    return ", ".join(
        short_value(settings[key])
        if key in MAIN
        else f"{short_key(key)} {short_value(settings[key])}"
        for key in keys
        if key in settings
    )


def _file_names(values: Iterable[Shown | None]) -> dict[Shown | None, Shown]:
    names = {v: PurePath(v).name for v in values if isinstance(v, str) and _PATH.search(v)}
    counts = Counter(names.values())
    return {path: name for path, name in names.items() if name and counts[name] == 1}
