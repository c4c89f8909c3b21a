"""`netemu run`."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from netemu.cli import LAUNCHED
from netemu.cli.flags import AsJson, ScenarioFile, path_option, with_scenario_flags
from netemu.cli.watch import outlast_run, serving_page

if TYPE_CHECKING:
    from netemu.result import Result

EXIT_STATUS = {"finished": 0, "diverged": 1, "failed": 1, "interrupted": 130}
RunOut = Annotated[
    Path | None, path_option("DIR", "The run folder.  [default: runs/<time>-<protocol>]")
]


@with_scenario_flags()
def run(
    settings: dict[str, Any],
    scenario: ScenarioFile = None,
    out: RunOut = None,
    report: Annotated[
        bool, typer.Option("--report", help="Also write report.html in the run folder.")
    ] = False,
    watch: Annotated[
        bool, typer.Option("--watch", help="Serve a live page of the run, and print its address.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Run one scenario, and write its run folder."""
    from netemu.progress import progress_bar
    from netemu.runner import execute
    from netemu.scenario.load import load_scenario

    with ExitStack() as at_exit:
        with saying_if_stopped_early():
            loaded = load_scenario(scenario, settings)
            live_page = at_exit.enter_context(serving_page()) if watch else None
            show = live_page.show if live_page else None
            with progress_bar(sys.stderr.isatty()) as bar, redirect_stdout(sys.stderr):
                result = execute(
                    loaded, out, keep=True, progress=bar, launched=LAUNCHED, on_folder=show
                )
        if live_page:
            interrupted = result.summary["status"] == "interrupted"
            at_exit.callback(outlast_run, live_page, interrupted=interrupted)
        conclude(result, as_json=as_json, page=result.report() if report else None)


@contextmanager
def saying_if_stopped_early() -> Iterator[None]:
    """A signal that leaves no result to print ends the command with one line."""
    from netemu.engines.signals import interrupt, stop_on_signals

    try:
        with stop_on_signals(interrupt):
            yield
    except KeyboardInterrupt:
        typer.echo("netemu: the run was stopped before it began", err=True)
        raise typer.Exit(EXIT_STATUS["interrupted"]) from None


def conclude(result: "Result", *, as_json: bool, page: Path | None = None) -> None:
    """Print how the run went, and exit with its status."""
    from netemu.report.text import fact_table

    summary = result.summary
    if as_json:
        typer.echo(json.dumps(summary, indent=2))
        if summary["reason"]:
            typer.echo(f"netemu: {summary['status']}: {summary['reason']}", err=True)
    else:
        paths = {"folder": result.folder, "report": page}
        written = [(label, _near(path)) for label, path in paths.items() if path]
        # In one write, which `| head -1` cannot cut short.
        typer.echo(f"{result!r}\n{fact_table(written, wrap=False)}".rstrip())
    raise typer.Exit(EXIT_STATUS[summary["status"]])


def _near(path: Path) -> str:
    """Relative, if it is inside the working folder."""
    return os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path)
