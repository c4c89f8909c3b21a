"""`netemu report`."""

from pathlib import Path
from typing import Annotated

import typer

from netemu.cli.flags import path_option
from netemu.paths import user_path


def report(
    folders: Annotated[
        list[Path], typer.Argument(metavar="RUN_DIR", help="Run folders, or a sweep's folder.")
    ],
    out: Annotated[
        Path | None, path_option("FILE", "[default: report.html, in RUN_DIR or, of several, here]")
    ] = None,
) -> None:
    """Write one HTML page on a run, or comparing several."""
    from netemu.report.page import write_report
    from netemu.sweeps.reading import read_folders

    folders = [user_path(folder) for folder in folders]
    groups, title, notes = read_folders(folders)
    page = out or (folders[0] if len(folders) == 1 else Path()) / "report.html"
    write_report(groups, page, title, notes)
    typer.echo(page)
