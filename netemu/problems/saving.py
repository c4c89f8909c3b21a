"""The [problem] table as a run folder keeps it: running it builds the same problem again."""

from pathlib import Path
from typing import Any

from netemu.data.load import load
from netemu.data.npz import write_npz
from netemu.problems.defaults import with_defaults
from netemu.problems.kinds import find_kind
from netemu.problems.rows import READING_KEYS, reading
from netemu.scenario.problem import ProblemTable


def saved(table: ProblemTable, folder: Path) -> ProblemTable:
    """The table with its defaults filled in. Rows given in memory are written to `folder`."""
    kind = find_kind(table.kind)
    table = with_defaults(table, kind).relative_to(Path.cwd())
    if isinstance(table.data, str) and isinstance(table.test, str | None):
        return table
    data = load(table.data, reading(table, kind), test=table.test)
    files: dict[str, Any] = {"data": "data.npz", "test": None}
    write_npz(folder / "data.npz", data, test=False)
    if data.held_out:
        files["test"] = "test.npz"
        write_npz(folder / "test.npz", data, test=True)
    # The files hold the rows as they were read, so these keys must not apply a second time.
    applied = {key: ProblemTable.model_fields[key].default for key in READING_KEYS}
    return table.model_copy(update=applied | files).relative_to(folder)
