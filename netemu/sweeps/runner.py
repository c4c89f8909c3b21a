"""Running a sweep, with a true status however it ends."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext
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
    design: Design,
    out: Path | None,
    *,
    keep: bool = False,
    resume: bool = False,
    jobs: int | None,
    progress: bool,
) -> Sweep:
    """Write the sweep to `out`, or with `keep` to a new folder in runs/. Raise only InputError.

    With `resume`, the cells that have already come to their end in `out` are not run again.
    """
    if resume and out is None:
        raise InputError("to resume a sweep, name its folder with --out")
    cells = make_cells(design)
    pool = Pool(count_jobs(jobs, cells))
    folder = SweepFolder(out, cells, design.keys, resume=resume) if out or keep else None
    path = folder.path if folder else None
    with closing(folder) if folder else nullcontext(), stop_on_signals(pool.stop):
        try:
            if folder:
                folder.begin(Sweep(design, list(cells), path, interrupted=False, running=True))
            waiting = [cell for cell in cells if cell.status == "skipped"]
            with _recording(folder, len(cells) - len(waiting), len(cells), progress) as ended:
                pool.run(waiting, ended, folder.prepare_plot if folder else None)
            if all(cell.status == "refused" for cell in cells):
                raise InputError(f"every cell was refused: {cells[0].outcome.reason}")
        except InputError:
            if folder:
                folder.abandon()
            raise
        sweep = Sweep(design, list(cells), path, pool.stopping)
        if folder:
            folder.write(sweep)
    return sweep


@contextmanager
def _recording(
    folder: SweepFolder | None, done: int, total: int, progress: bool
) -> Iterator[Callable[[Cell], None]]:
    def ended(cell: Cell) -> None:
        nonlocal done
        done += 1
        show(done / total, f"{done:,} of {total:,} cells")
        if folder:
            folder.add(cell)

    with share_bar(progress, f"{total:,} cells") as show:
        yield ended
