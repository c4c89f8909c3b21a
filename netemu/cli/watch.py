"""`netemu watch`, and the page of `netemu run --watch`."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from netemu.paths import user_path

if TYPE_CHECKING:
    from netemu.watch.server import PageServer


def watch(
    folder: Annotated[Path, typer.Argument(metavar="RUN_DIR", help="A run, going on or over.")],
    port: Annotated[
        int,
        typer.Option(min=0, max=65535, metavar="N", show_default=False, help="[default: any]"),
    ] = 0,
) -> None:
    """Serve a live page of a run, where a click injects a fault."""
    from netemu.runfolder.reading import read_summary

    folder = user_path(folder)
    read_summary(folder)
    with serving_page(port) as page:
        page.show(folder)
        _until_stopped()


@contextmanager
def serving_page(port: int = 0) -> Iterator["PageServer"]:
    """Serve the page, and say where."""
    from netemu.watch.server import PageServer

    with PageServer(port) as page:
        typer.echo(f"netemu: the live page is at {page.address}", err=True)
        yield page


def outlast_run(page: "PageServer", *, interrupted: bool) -> None:
    """At a terminal the page stays, since a run may be over before anyone has opened it."""
    with suppress(KeyboardInterrupt):
        page.let_page_see_the_end()
        if sys.stdin.isatty() and sys.stdout.isatty() and not interrupted:
            typer.echo(f"\nnetemu: the page stays at {page.address} until Ctrl-C", err=True)
            _until_stopped()


def _until_stopped() -> None:
    from netemu.engines.signals import interrupt, stop_on_signals

    with suppress(KeyboardInterrupt), stop_on_signals(interrupt):
        while True:
            time.sleep(1)  # which a signal ends on every system, as it does no wait for a lock
