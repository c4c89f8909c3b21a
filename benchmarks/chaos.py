"""A long chaos search, shared among the exact built-in protocols.

    python -m benchmarks.chaos --schedules 0:10000 --log chaos.jsonl

Each schedule is a line of the log, with the commit that it ran on. Those that the log already holds
are not run again, so a campaign can be stopped and resumed. Nothing is shrunk here:
`python -m netemu.testing --seed NUMBER --schedules 1` does that for one that has failed.
"""

import argparse
import json
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from netemu.errors import InputError
from netemu.testing.__main__ import EXACT
from netemu.testing.assertions import TOLERANCE
from netemu.testing.pool import Pool, count_jobs
from netemu.testing.search import try_schedule
from netemu.testing.trial import Trial

Line = dict[str, Any]


def try_and_time(trials: Sequence[Trial], number: int) -> Line:
    """A schedule that is refused has failed too."""
    line: Line = {"number": number, "protocol": EXACT[number % len(EXACT)], "failure": None}
    trial = trials[number % len(trials)]
    began, ordinary_runs = time.process_time(), trial.ordinary_runs
    try:
        outcome = try_schedule(trials, number)
    except InputError as error:
        line["failure"] = str(error)
    else:
        line["case"] = outcome.case
        if outcome.finding:
            line["failure"] = outcome.finding.reason
    line["ordinary"] = trial.ordinary_runs > ordinary_runs
    return line | {"seconds": round(time.process_time() - began, 3)}


def commit() -> str:
    """That of this code, marked if files have changed since."""
    command = ["git", "describe", "--always", "--dirty", "--exclude=*"]
    done = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, text=True)
    return done.stdout.strip() or "unknown"


def summary(lines: Sequence[Line]) -> str:
    failed = [line for line in lines if line["failure"]]
    seconds = sum(line["seconds"] for line in lines)
    commits = Counter(line["commit"] for line in lines)
    return "\n".join(
        [
            *(f"{line['number']} {line['protocol']}: {line['failure']}" for line in failed),
            *(f"{count:,} on {name}" for name, count in commits.items()),
            f"{len(lines) - len(failed):,} of {len(lines):,} schedules ended at the optimum, "
            f"in {seconds:,.0f} CPU-seconds",
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--schedules", default="0:10000", help="FIRST:END, without END")
    parser.add_argument("--log", type=Path, required=True)
    parser.add_argument("--jobs", type=int, help="by default one a core")
    given = parser.parse_args()
    numbers = range(*map(int, given.schedules.split(":")))
    text = given.log.read_text() if given.log.exists() else ""
    logged = {line["number"]: line for line in map(json.loads, text.splitlines())}
    missing = [number for number in numbers if number not in logged]
    trials = [Trial({"protocol.name": name}, TOLERANCE) for name in EXACT]
    code = commit()
    with closing(Pool(trials, count_jobs(given.jobs, len(missing)))) as pool:
        for line in pool.map(try_and_time, missing):
            logged[line["number"]] = line | {"commit": code}
            with given.log.open("a") as log:
                print(json.dumps(logged[line["number"]]), file=log)
    lines = [logged[number] for number in numbers]
    print(summary(lines))
    sys.exit(any(line["failure"] for line in lines))


if __name__ == "__main__":
    main()
