"""Running a sweep, with a true status however it ends."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from netemu.engines.signals import stop_on_signals
from netemu.errors import InputError
from netemu.progress import share_bar
from netemu.sweeps.cells import Cell, make_cells
from netemu.sweeps.design import Design
from netemu.sweeps.folder import SweepFolder
from netemu.sweeps.pool import Pool, count_jobs
from netemu.sweeps.result import Sweep


def execute_sweep(
    design: Design, out: Path | None, *, keep: bool = False, jobs: int | None, progress: bool
) -> Sweep:
    """Write the sweep to `out`, or with `keep` to a new folder in runs/. Raise only InputError."""
    cells = make_cells(design)
    pool = Pool(count_jobs(jobs, cells))
    folder = SweepFolder(out, cells, design.keys) if out or keep else None
    with stop_on_signals(pool.stop):
        try:
            with _recording(folder, len(cells), progress) as ended:
                pool.run(cells, ended)
            if all(cell.status == "refused" for cell in cells):
                raise InputError(f"every cell was refused: {cells[0].outcome.reason}")
        except InputError:
            if folder:
                folder.abandon()
            raise
        sweep = Sweep(design, cells, folder.path if folder else None, pool.stopping)
        if folder:
            folder.write(sweep)
    return sweep


@contextmanager
def _recording(
    folder: SweepFolder | None, total: int, progress: bool
) -> Iterator[Callable[[Cell], None]]:
    done = 0

    def ended(cell: Cell) -> None:
        nonlocal done
        done += 1
        show(done / total, f"{done:,} of {total:,} cells")
        if folder:
            folder.add(cell)

    with share_bar(progress, f"{total:,} cells") as show:
        yield ended
