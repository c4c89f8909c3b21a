"""`netemu sweep`."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer

from netemu.cli.flags import AsJson, ScenarioFile, path_option, with_scenario_flags
from netemu.cli.run import EXIT_STATUS


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


@with_scenario_flags(
    engine="arrays, sim, processes, compose or ray.  [default: the first that can serve]"
)
def sweep(
    settings: dict[str, Any],
    scenario: ScenarioFile = None,
    vary: Annotated[
        list[str] | None,
        _option("TABLE.KEY=A,B,C", "A key's values, or a range as in seed=0..4; repeat as needed."),
    ] = None,
    best_of: Annotated[
        list[str] | None, _option("TABLE.KEY", "Compare the rest, each at its best value of this.")
    ] = None,
    best_by: Annotated[
        str | None,
        _option(
            "COST",
            "What the best spends least of on the target: iterations, exchanges, gradients, "
            "time or bytes.  [default: iterations]",
        ),
    ] = None,
    panels: Annotated[
        list[str] | None, _option("TABLE.KEY", "Plot and rank each value of this apart.")
    ] = None,
    measure: Annotated[
        str | None, _option("NAME", "What to show, such as distance, grad_norm or test_accuracy.")
    ] = None,
    jobs: Annotated[int | None, _option("N", "Cells at a time.  [default: one a core]")] = None,
    out: Annotated[
        Path | None, path_option("DIR", "The sweep's folder.  [default: runs/<time>-sweep]")
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Run only the cells that --out does not yet hold.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Run a grid of scenarios, and compare them in a table and a plot."""
    from netemu.sweeps.axes import parse_vary
    from netemu.sweeps.design import make_design
    from netemu.sweeps.runner import execute_sweep

    varied = parse_vary(vary or [])
    design = make_design(
        scenario,
        settings,
        varied,
        best_of=best_of or None,
        best_by=best_by,
        panels=panels or None,
        measure=measure,
    )
    with redirect_stdout(sys.stderr):
        result = execute_sweep(
            design, out, keep=True, resume=resume, jobs=jobs, progress=sys.stderr.isatty()
        )
    if as_json:
        typer.echo(json.dumps(result.summary, indent=2))
    else:
        typer.echo(f"{result!r}\nFolder: {result.folder}")
        if result.interrupted:
            typer.echo("To go on, repeat the command with --resume, and that folder as --out.")
    raise typer.Exit(EXIT_STATUS[result.status])
