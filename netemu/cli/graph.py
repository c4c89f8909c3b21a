"""`netemu graph`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from netemu.cli.flags import path_option


def graph(
    topology: Annotated[
        str, typer.Argument(metavar="TOPOLOGY", help="A name such as cycle:20, or a graph file.")
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print the metrics as JSON.")] = False,
    plot: Annotated[Path | None, path_option("FILE", "Draw the graph, as PNG, SVG or PDF.")] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="The seed of a random graph.")] = 0,
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="topology.KEY=VALUE", help="For example topology.largest_part=true."
        ),
    ] = None,
) -> None:
    """Measure a graph: its size, its skewness and how fast it mixes."""
    from netemu.plan.topology import graph_of
    from netemu.scenario.load import load_scenario
    from netemu.scenario.settings import parse_settings

    given = {"seed": seed} | parse_settings(settings or []) | {"topology.graph": topology}
    scenario = load_scenario(None, given)
    built = graph_of(scenario)

    from netemu.topology.summary import as_text, summarise

    if plot:
        from netemu.report.figures import save_figure
        from netemu.topology.picture import picture

        save_figure(picture(built), plot)
    table = scenario.topology
    summary = summarise(built, table.varying, table.seed_or(scenario.seed))
    typer.echo(json.dumps(summary, indent=2) if as_json else as_text(summary))
