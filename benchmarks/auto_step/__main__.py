"""Run the campaign, or a range of its cases.

    python -m benchmarks.auto_step [FOLDER] [--cases 30600:30900] [--log FILE]

In a FOLDER with sonar.csv and breast-cancer-wisconsin.csv, those tables take the place of the
Gaussian rows.

Each finding is added to the log as a line of JSON, and cases that it already holds are not run
again. The exit status is 1 if a target is missed.
"""

import argparse
import json
import sys
from dataclasses import asdict
from pathlib import Path
from statistics import median

from threadpoolctl import threadpool_limits

from benchmarks.auto_step.assess import FREE_SECONDS, MOST_GAP, MOST_ITERATIONS, Finding, assess
from benchmarks.auto_step.cases import make_case

_NEAR_BEST_SHARE = 0.9
_BARS = {
    False: f"{MOST_ITERATIONS} times the fewest iterations",
    True: f"{MOST_GAP} times the least gap",
}


def main() -> int:
    parser = argparse.ArgumentParser(description="Check default runs against independent optima.")
    parser.add_argument("folder", nargs="?", type=Path, help="of two further tables to use")
    parser.add_argument("--cases", default="30600:30900", help="FIRST:END, as in a slice")
    parser.add_argument("--log", type=Path, help="a file of findings to resume from and add to")
    arguments = parser.parse_args()
    logged = _read(arguments.log)
    findings = []
    for number in range(*map(int, arguments.cases.split(":"))):
        if number not in logged:
            with threadpool_limits(1):
                logged[number] = assess(make_case(number, arguments.folder))
            if arguments.log:
                with arguments.log.open("a") as log:
                    print(json.dumps(asdict(logged[number])), file=log)
        findings.append(logged[number])
        print(_line(logged[number]), flush=True)
    return 0 if _summarise(findings) else 1


def _read(log: Path | None) -> dict[int, Finding]:
    lines = log.read_text().splitlines() if log and log.exists() else []
    findings = [Finding(**json.loads(line)) for line in lines]
    return {finding.number: finding for finding in findings}


def _line(found: Finding) -> str:
    facts = [found.verdict, f"gap {found.gap:.1e}"]
    if found.ratio is not None:
        measure = "gap" if found.by_gap else "iterations"
        facts += [f"step {found.step:g}", f"{found.choosing:.1f} s to choose"]
        if found.running:
            facts += [f"{found.running:.1f} s to run"]
        facts += [f"{found.ratio:.2f} times the {measure} of {found.best_factor:g} times the step"]
    alarms = {
        found.trouble.upper(): found.trouble,
        f"FALSE VERDICT: {found.lie}": found.lie,
        "FAR FROM THE BEST": found.ratio is not None and not found.near_best,
        "NO STEP WORKS": found.hopeless,
        "SLOW TO CHOOSE": not found.quick,
    }
    facts += [alarm for alarm, raised in alarms.items() if raised]
    return f"{found.number}: {found.case}: {'; '.join(facts)}"


def _summarise(findings: list[Finding]) -> bool:
    """Print the totals, and return whether every target is met."""
    troubled = [found.number for found in findings if found.trouble]
    hopeless = [found.number for found in findings if found.hopeless]
    lies = [found.number for found in findings if found.lie]
    slow = [found.number for found in findings if not found.quick]
    print(f"\n{len(findings)} cases")
    print(f"diverge, oscillate, stand still or are refused: {len(troubled)} {troubled}")
    print(f"get nowhere at any step of the grid: {len(hopeless)} {hopeless}")
    print(f"false verdicts: {len(lies)} {lies}")
    print(f"choosing took longer than both the run and {FREE_SECONDS} s: {len(slow)} {slow}")
    stepped = [found for found in findings if found.ratio is not None]
    for by_gap, bar in _BARS.items():
        group = [found for found in stepped if found.by_gap == by_gap]
        if group:
            near = sum(found.near_best for found in group)
            middle = median(found.ratio or 0 for found in group)
            print(f"within {bar}: {near} of {len(group)}, median {middle:.2f}")
    if stepped:
        times = [found.choosing for found in stepped]
        print(f"processor time to choose: median {median(times):.2f} s, most {max(times):.2f} s")
    near_enough = sum(found.near_best for found in stepped) >= _NEAR_BEST_SHARE * len(stepped)
    return near_enough and not (troubled or lies or slow)


if __name__ == "__main__":
    sys.exit(main())
