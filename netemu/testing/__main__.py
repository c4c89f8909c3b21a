"""`python -m netemu.testing`: the chaos search from a terminal."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from netemu.errors import InputError
from netemu.scenario.settings import dotted_settings, parse_settings
from netemu.testing.assertions import TOLERANCE
from netemu.testing.invariants import read_invariants
from netemu.testing.search import Search
from netemu.testing.trial import Trial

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
    invariant: Annotated[
        list[str] | None, typer.Option(metavar="FILE.py:FUNCTION", help="What must always hold.")
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="Schedules at a time.  [default: one a core]")
    ] = None,
) -> None:
    """Draw networks and fault schedules, and shrink each one that fails."""
    names, failures = protocols or EXACT, 0
    try:
        fixed = dotted_settings(parse_settings(set_ or []))
        invariants = read_invariants(invariant or [])
        trials = [Trial({"protocol.name": name} | fixed, TOLERANCE, invariants) for name in names]
        with closing(Search(trials, range(seed, seed + schedules), jobs, progress=None)) as search:
            try:
                while failed := search.next_failure():
                    failures += 1
                    failure = search.shrunk(failed, out / str(failed.number) if out else None)
                    typer.echo(f"{names[failed.number % len(names)]}: {failure}")
            except KeyboardInterrupt:
                typer.echo(f"interrupted after {search.done} schedules, of which {failures} failed")
                raise
    except InputError as error:
        typer.echo(f"netemu: {error}", err=True)
        raise typer.Exit(2) from None
    typer.echo(f"{schedules - failures} of {schedules} schedules converged")
    raise typer.Exit(1 if failures else 0)


if __name__ == "__main__":
    typer.run(main)
