"""`netemu graph`."""

import json
from pathlib import Path
from typing import Annotated

import typer

_PICTURES = (".png", ".svg", ".pdf", ".jpg", ".jpeg", ".webp", ".eps")


def graph(
    topology: Annotated[str, typer.Argument(help="A name such as cycle:20, or a graph file.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print the metrics as JSON.")] = False,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the graph, as PNG, SVG or PDF.")
    ] = None,
    seed: Annotated[int, typer.Option(help="The seed of a random graph.")] = 0,
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="topology.KEY=VALUE", help="For example topology.largest_part=true."
        ),
    ] = None,
) -> None:
    """Measure a graph: its size, its skewness and how fast it mixes."""
    from netemu.errors import InputError
    from netemu.plan.topology import build_graph
    from netemu.scenario.load import load_scenario, parse_settings

    if plot and plot.suffix.lower() not in _PICTURES:
        raise InputError(f"--plot {plot} names no kind of picture; end it in .png, .svg or .pdf")
    given = {"seed": seed} | parse_settings(settings or []) | {"topology.graph": topology}
    scenario = load_scenario(None, given)
    built = build_graph(scenario.topology, scenario.seed)

    from netemu.topology.summary import as_text, summarise

    if plot:
        from netemu.topology.picture import save_picture

        save_picture(built, plot)
    summary = summarise(built, scenario.topology.varying, scenario.seed)
    typer.echo(json.dumps(summary, indent=2) if as_json else as_text(summary))
