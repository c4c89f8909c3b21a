"""The automatic step against the best step on a grid, over protocols, graphs and data sets.

    python -m benchmarks.auto_step [FOLDER OF sonar.csv AND breast-cancer-wisconsin.csv]

It counts iterations, so a busy machine does not change its figures.
"""

import random
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

import netemu
from netemu.protocols import PROTOCOLS

TARGET = 1e-3
LONGEST = 40_000
FACTORS = (2, 4, 8, 16, 1.4, 2.8, 5.6, 0.7, 0.5, 0.25)
ONE_WAY = ("paper-ring3", "ring:6", "random:14", "geometric:12", "cycle:10+4", "exponential:9")
TWO_WAY = ("torus:3x3", "complete:6", "grid:2x5")
ROUNDS = 5


def problems(tables: Path | None) -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {
        "digit 8": {"data": "digits", "positive": 8, "standardize": True, "split": "label"},
        "digits": {"data": "digits", "kind": "least-squares", "standardize": True, "l2": 0.1},
        "synthetic-25": {"dimension": 25, "split": "dirichlet:0.3"},
    }
    if tables:
        found["sonar"] = {"data": tables / "sonar.csv", "split": "dirichlet:1"}
        wisconsin = {"data": tables / "breast-cancer-wisconsin.csv", "missing": "drop"}
        found["wisconsin"] = wisconsin | {"standardize": True, "intercept": True}
    return found


def cases(tables: Path | None) -> Iterator[tuple[str, dict[str, Any]]]:
    draw, data = random.Random(2), problems(tables)
    exact = [name for name, p in PROTOCOLS.items() if not p.averages and name != "dgd"]
    for seed, name in enumerate(exact * ROUNDS):
        graph = draw.choice(TWO_WAY if name == "ass-dsgt" else ONE_WAY + TWO_WAY)
        label = draw.choice(sorted(data))
        loss = draw.choice((0, 0.2)) if PROTOCOLS[name].tolerates_loss else 0
        settings = {"protocol": name, "topology": graph, "problem": data[label], "loss": loss}
        yield f"{name:15}{graph:15}{label:15}{loss:<5}", settings | {"seed": seed}


def attempt(settings: dict[str, Any], step: float | str, iterations: int) -> dict[str, Any]:
    run = netemu.run(engine="sim", target=TARGET, step=step, iterations=iterations, **settings)
    return run.summary


def compare(settings: dict[str, Any]) -> tuple[float, int | None, int | None]:
    """The automatic step, the iterations that it needs, and the fewest that any step needs."""
    step, iterations = attempt(settings, "auto", 2000)["step"], 150
    while not (own := attempt(settings, step, iterations)["target"]["iterations"]):
        if iterations == LONGEST:
            return step, None, None
        iterations = min(4 * iterations, LONGEST)
    best = own
    for factor in FACTORS:
        best = attempt(settings, step * factor, best)["target"]["iterations"] or best
    return step, own, best


def main() -> None:
    warnings.simplefilter("ignore")
    ratios = []
    for label, settings in cases(Path(sys.argv[1]) if sys.argv[1:] else None):
        step, own, best = compare(settings)
        ratios.append(own / best if own and best else float("inf"))
        print(f"{label}step {step:<9g}{own!s:>6} against {best!s:>6}{ratios[-1]:6.1f}", flush=True)
    near, missed = sum(ratio <= 3 for ratio in ratios), ratios.count(float("inf"))
    print(f"{near} of {len(ratios)} within 3 times the best; median {median(ratios):.1f}")
    print(f"{missed} did not reach {TARGET:g} in {LONGEST:,} iterations")


if __name__ == "__main__":
    main()
