"""Taking up a sweep's folder again. A cell is kept only if its own folder shows a whole run."""

import json
import shutil
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from netemu.errors import InputError
from netemu.runfolder.layout import SWEEP_INDEX
from netemu.runfolder.lock import launcher_is_gone
from netemu.runfolder.reading import read_run
from netemu.sweeps.cells import Cell, Outcome

DIGESTS = "digests.json"
_FINAL_STATUSES = ("finished", "diverged")  # a failure may have been the machine's
_WORKERS_END_WITHIN = 10.0  # seconds after their launcher was killed
_POLL = 0.05  # seconds
_MOST_NAMED = 4


def require_same_sweep(folder: Path, digests: Mapping[str, str]) -> None:
    """Refuse a folder that these settings did not make."""
    refusal = f"cannot resume {folder}"
    if not (folder / SWEEP_INDEX).is_file():
        raise InputError(f"{refusal}: it is not a sweep's folder")
    try:
        stored = dict(json.loads((folder / DIGESTS).read_bytes()))
    except (OSError, ValueError, TypeError):
        raise InputError(
            f"{refusal}: it has no readable {DIGESTS} to show its settings, as no sweep of "
            "format 1 has; name a new folder"
        ) from None
    changed = [key for key in {**digests, **stored} if digests.get(key) != stored.get(key)]
    if not changed:
        return
    # With more cells or fewer, every key has another digest.
    named = "other cells" if len(changed) > _MOST_NAMED else f"another {' and '.join(changed)}"
    raise InputError(
        f"{refusal}: it was made with other settings ({named}); repeat those, with the same files "
        "and code, or name a new folder"
    )


def recover(cells: Sequence[Cell]) -> None:
    """Give each cell that came to its end its outcome, and remove what the others left."""
    for cell in cells:
        if cell.folder is None or not cell.folder.exists():
            continue
        _await_worker(cell.folder)
        with suppress(InputError):
            summary = read_run(cell.folder).summary
            if summary["status"] in _FINAL_STATUSES:
                cell.outcome = Outcome.of(summary)
                continue
        try:
            shutil.rmtree(cell.folder)
        except OSError as error:
            raise InputError(f"cannot clear {cell.folder}: {error.strerror or error}") from None


def _await_worker(folder: Path) -> None:
    deadline = time.monotonic() + _WORKERS_END_WITHIN
    while not launcher_is_gone(folder):
        if time.monotonic() > deadline:
            raise InputError(f"cannot resume: the run in {folder} is still going; end it first")
        time.sleep(_POLL)
