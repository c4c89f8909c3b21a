"""Time netemu beside its peers and its targets, interleaved, and print medians and ratios."""

import argparse
import json
import re
import sys
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

from threadpoolctl import threadpool_limits

from benchmarks.bench import Bench
from benchmarks.cases import CASES
from benchmarks.launch import ROOT
from benchmarks.rounds import run_case
from benchmarks.table import describe


def parse() -> argparse.Namespace:
    listed = (f"  {name:<10}{(case.__doc__ or '').splitlines()[0]}" for name, case in CASES.items())
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog="\n".join(["cases:", *listed]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("cases", nargs="*", default=["headline"], help="or all (default: headline)")
    add("--repeats", type=int, default=3, metavar="N", help="rounds (default: 3)")
    add("--only", default="", type=re.compile, metavar="REGEX", help="of the contenders' names")
    add("--a9a", type=Path, metavar="FILE", help="use these rows, and not synthetic ones")
    add("--scale", type=float, default=1.0, help="times the iterations and the large sizes")
    add("--engines", default="processes,sim", help="(default: processes,sim)")
    add("--timeout", type=float, default=900, metavar="SECONDS", help="a command (default: 900)")
    add("--peers", type=Path, default=ROOT / ".venv-bench", metavar="VENV", help="with mpi4py")
    add("--json", type=Path, metavar="FILE", help="also write every round's figures")
    given = parser.parse_args()
    if unknown := set(given.cases) - {*CASES, "all"}:
        parser.error(f"there is no case {min(unknown)}; choose from all, {', '.join(CASES)}")
    if given.a9a and not given.a9a.is_file():
        parser.error(f"--a9a {given.a9a} is not a file")
    if given.repeats < 1 or given.scale <= 0:
        parser.error("--repeats and --scale must be positive")
    return given


def main() -> None:
    given, outcomes = parse(), {}
    with TemporaryDirectory(prefix="bench-") as folder, threadpool_limits(1):
        a9a, peers = given.a9a and given.a9a.absolute(), given.peers.absolute() / "bin" / "python"
        bench = Bench(
            Path(folder), given.scale, given.timeout, a9a, peers, given.engines.split(",")
        )
        for name in CASES if "all" in given.cases else given.cases:
            case = CASES[name](bench)
            if chosen := list(filter(given.only.search, case.contenders)):
                outcomes[name] = run_case(case, chosen, given.repeats)
                print(describe(case, outcomes[name], full_size=bench.scale == 1), flush=True)
    if not outcomes:
        sys.exit(f"--only {given.only.pattern} matches no contender")
    if given.json:
        given.json.write_text(json.dumps(outcomes, default=asdict, indent=2) + "\n")
    sys.exit(any(outcome.failures for outcome in outcomes.values()))


if __name__ == "__main__":
    main()
