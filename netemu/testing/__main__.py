"""`python -m netemu.testing`: the chaos search from a terminal."""

from pathlib import Path
from typing import Annotated

import typer

from netemu.errors import InputError
from netemu.scenario.settings import parse_settings
from netemu.testing.search import ChaosFailure, assert_survives_chaos

# The built-in protocols that tolerate loss and claim the exact optimum.
EXACT = (
    *("pull-sum-gt", "pull-diag-gt", "dsgt", "ss-dsgt", "push-pull"),
    *("ass-dsgt", "mg-pull-sum-gt", "frozen", "pull-sum", "pull-diag"),
    *("mg-pull-diag-gt", "push-sum", "push-diging", "k-gt", "gt-saga", "admm-tracking"),
)


def main(
    protocols: Annotated[
        list[str] | None,
        typer.Argument(help="Names or file.py:function, in turn.  [default: every exact one]"),
    ] = None,
    schedules: Annotated[int, typer.Option(min=1, help="How many to try.")] = 500,
    seed: Annotated[int, typer.Option(min=0, help="The number of the first.")] = 0,
    set_: Annotated[
        list[str] | None, typer.Option("--set", metavar="TABLE.KEY=VALUE", help="Fix a setting.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Where failures' run folders go.")] = None,
) -> None:
    """Draw fault schedules that end in a healed network, and shrink each one that fails."""
    names, failures = protocols or EXACT, 0
    for number in range(seed, seed + schedules):
        name, folder = names[number % len(names)], out / str(number) if out else None
        try:
            fixed = parse_settings(set_ or [])
            assert_survives_chaos(name, schedules=1, seed=number, out=folder, set=fixed)
        except ChaosFailure as failure:
            failures += 1
            typer.echo(f"{name}: {failure}")
        except InputError as error:
            typer.echo(f"netemu: {name}: {error}", err=True)
            raise typer.Exit(2) from None
    typer.echo(f"{schedules - failures} of {schedules} schedules converged")
    raise typer.Exit(1 if failures else 0)


if __name__ == "__main__":
    typer.run(main)
