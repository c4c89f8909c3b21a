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
    """The command line, checked."""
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
    unknown = set(given.cases) - {*CASES, "all"}
    if unknown:
        parser.error(f"there is no case {min(unknown)}; choose from all, {', '.join(CASES)}")
    if given.a9a and not given.a9a.is_file():
        parser.error(f"--a9a {given.a9a} is not a file")
    if given.repeats < 1 or given.scale <= 0:
        parser.error("--repeats and --scale must be positive")
    return given


def main() -> None:
    """The exit status is 1 if a contender failed. A missed target is only shown."""
    given = parse()
    names = list(CASES) if "all" in given.cases else given.cases
    results = {}
    with TemporaryDirectory(prefix="bench-") as folder, threadpool_limits(1):
        bench = Bench(
            folder=Path(folder),
            scale=given.scale,
            timeout=given.timeout,
            a9a=given.a9a.absolute() if given.a9a else None,
            peers=given.peers.absolute() / "bin" / "python",
            engines=given.engines.split(","),
        )
        for name in names:
            case = CASES[name](bench)
            chosen = list(filter(given.only.search, case.contenders))
            if chosen:
                results[name] = run_case(case, chosen, given.repeats)
                print(describe(case, results[name], full_size=bench.scale == 1), flush=True)
    if not results:
        sys.exit(f"--only {given.only.pattern} matches no contender")
    if given.json:
        given.json.write_text(json.dumps(results, default=asdict, indent=2) + "\n")
    sys.exit(any(measured.failures for measured in results.values()))


if __name__ == "__main__":
    main()
