"""The `netemu` command: a thin layer over the Python interface."""

import io
import os
import sys
from typing import Annotated, NoReturn

import typer

from netemu.cli.bundle import bundle
from netemu.cli.graph import graph
from netemu.cli.inject import heal, inject
from netemu.cli.listing import listing
from netemu.cli.node import node
from netemu.cli.observe import observe
from netemu.cli.report import report
from netemu.cli.run import run
from netemu.cli.sweep import sweep
from netemu.cli.watch import watch
from netemu.errors import InputError
from netemu.host.streams import fill_closed_streams
from netemu.host.system import require_posix
from netemu.threads import ONE_THREAD

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(run)
app.command()(inject)
app.command()(heal)
app.command()(sweep)
app.command()(graph)
app.command()(report)
app.command()(watch)
app.command()(bundle)
app.command()(node)
app.command()(observe)
app.command("list")(listing)


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"netemu {version('netemu')}")
        raise typer.Exit


@app.callback()
def netemu(
    context: typer.Context,
    _: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Run decentralized optimization as real protocols, over one-way, slow and lossy links."""
    if context.invoked_subcommand in ("bundle", "node", "observe"):
        require_posix(f"`netemu {context.invoked_subcommand}`")


def main() -> None:
    """Run the command. What the user can mend ends it with one line, and no traceback."""
    fill_closed_streams()
    os.environ.update(ONE_THREAD)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        app()
    except InputError as error:
        _end(str(error), 2)
    except OSError as error:
        _end(str(error), 1)
    except MemoryError as error:
        _end(f"out of memory; use fewer agents, rows or parameters. {error}", 1)


def _end(message: str, status: int) -> NoReturn:
    typer.echo(f"netemu: {' '.join(message.split())}", err=True)
    sys.exit(status)
