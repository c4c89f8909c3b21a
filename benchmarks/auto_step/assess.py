"""What went wrong in a case, if anything, judged from the oracle's curves alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from benchmarks.auto_step.cases import Case
from benchmarks.auto_step.oracle import Oracle
from benchmarks.auto_step.runs import Curve, Run, run_again, run_automatic, run_grid, seconds_on_sim
from netemu import InputError
from netemu.vectors import Vector

MOST_ITERATIONS = 2  # times the grid's best
MOST_GAP = 3  # the same, for runs that level off above the optimum
FREE_SECONDS = 2  # for choosing a step, however short the run

_GOAL = 1e-6  # of the first distance
_ROUNDING = 1e-12  # of the first gap
_HOPELESS = 0.9  # of the first gap
_BLOWN_UP = 100  # times the last error
_BIASED = ("dgd", "sgp", "choco-sgd", "gossip")


@dataclass(frozen=True)
class Finding:
    """One case's result.

    trouble: "diverges", "oscillates", "stands still", "refused: ..." or empty.
    hopeless: no step of the grid closes even a tenth of the gap, so no choice was right.
    lie: why the verdict is false, or empty.
    ratio: of the iterations, or of the last gap, to the grid's best. None without a grid.
    best_factor: the grid's best step as a multiple of the automatic one.
    choosing, running: the processor's seconds. The run is timed if choosing was not free.
    """

    number: int
    case: str
    trouble: str
    step: float | None = None
    verdict: str = ""
    lie: str = ""
    by_gap: bool = False
    ratio: float | None = None
    best_factor: float | None = None
    gap: float = 1.0
    choosing: float = 0.0
    running: float | None = None
    hopeless: bool = False

    @property
    def near_best(self) -> bool:
        return self.ratio is not None and self.ratio <= (
            MOST_GAP if self.by_gap else MOST_ITERATIONS
        )

    @property
    def quick(self) -> bool:
        return self.choosing <= max(self.running or 0, FREE_SECONDS)


def assess(case: Case) -> Finding:
    """Run the case and its grid."""
    try:
        run = run_automatic(case)
    except InputError as error:
        return Finding(case.number, str(case), f"refused: {error}")
    summary = run.summary
    if summary["status"] != "finished":
        return Finding(case.number, str(case), "diverges", summary["step"], summary["status"])
    oracles = [Oracle(case, part) for part in _last_parts(run)]
    length = run.plan.timing.iterations
    by_gap = summary["stochastic"] or case.settings["protocol"] in _BIASED
    with np.errstate(all="ignore"):
        (curve,) = run.samples.curves(oracles, length)
        others = run_grid(run) if summary["step"] else []
        grid = [other for samples in others for other in samples.curves(oracles, length)]
        costs = [_cost(other, curve, by_gap=by_gap) for other in (curve, *grid)]
    best = int(np.argmin(costs))
    return Finding(
        case.number,
        str(case),
        _trouble(curve, grid, run.factors, by_gap=by_gap) if grid else "",
        summary["step"],
        summary["verdict"],
        _lie(case, run, oracles, curve),
        by_gap,
        float(costs[0] / costs[best]) if grid else None,
        (1, *run.factors)[best],
        _last_gap(curve),
        run.choosing,
        seconds_on_sim(run) if run.choosing > FREE_SECONDS else None,
        hopeless=bool(grid) and min(map(_last_gap, (curve, *grid))) > _HOPELESS,
    )


def _last_parts(run: Run) -> list[list[int]]:
    parts = [[int(name) for name in part["agents"]] for part in run.summary["parts"]]
    missing = {int(name) for name in run.summary["missing"]}
    return parts or [[agent for agent in range(run.plan.size) if agent not in missing]]


def _cost(curve: Curve, automatic: Curve, *, by_gap: bool) -> float:
    """The last gap, or the iterations to get for good as near as the automatic step does."""
    if by_gap:
        return _last_gap(curve)
    # The gap counts too, or a step that hurls x towards the optimum as it oscillates would win.
    near = curve.distances <= max(automatic.distances[-1], _GOAL)
    low = curve.gaps <= max(automatic.gaps[-1], _GOAL)
    (short,) = np.nonzero(~(near & low))
    if len(short) and short[-1] == len(curve.iterations) - 1:
        return np.inf
    if not len(short):
        return float(curve.iterations[-1])  # the automatic step has got nowhere
    return float(curve.iterations[short[-1] + 1])


def _stretch(curve: Curve, values: Vector, start: float, end: float) -> Vector:
    """The values between these shares of the run."""
    shares = curve.iterations / curve.iterations[-1]
    return np.extract((start < shares) & (shares <= end), values)


def _last_gap(curve: Curve) -> float:
    """The mean over the last tenth, since a single noisy sample is mostly luck."""
    gap = _stretch(curve, curve.gaps, 0.9, 1).mean()
    return float(np.nan_to_num(gap, nan=np.inf) + _ROUNDING)


def _fall(curve: Curve, values: Vector) -> float:
    """The last quarter's mean, as a share of the third's."""
    return float(
        _stretch(curve, values, 0.75, 1).mean() / _stretch(curve, values, 0.5, 0.75).mean()
    )


def _trouble(curve: Curve, grid: list[Curve], factors: Sequence[float], *, by_gap: bool) -> str:
    gap, least = _last_gap(curve), min(map(_last_gap, grid))
    if curve.distances[-1] <= _GOAL:
        return ""
    if gap > 1.01:
        return "diverges"
    if least <= _HOPELESS and 1 - gap < (1 - least) / 10:
        return "stands still"
    if by_gap:
        # Noise always moves x. It is an oscillation if a smaller step ends far lower.
        smaller = [_last_gap(other) for other, f in zip(grid, factors, strict=True) if f < 1]
        return "oscillates" if gap > 30 * min(smaller) else ""
    distances = _stretch(curve, curve.distances, 0.5, 1)
    swings = np.maximum(np.diff(distances), 0).sum() > 0.1 * distances.mean()
    return "oscillates" if swings and _fall(curve, curve.distances) > 0.95 else ""


def _lie(case: Case, run: Run, oracles: list[Oracle], curve: Curve) -> str:
    """Only what is plainly false counts: between these bounds either verdict may be right."""
    verdict, noisy = run.summary["verdict"], run.summary["stochastic"]
    distance, gap = curve.distances[-1], _last_gap(curve)
    if verdict == "converged":
        return f"it is {distance:.1g} away" if distance > 100 * _GOAL else ""
    if distance < _GOAL**2:
        return "it is at the optimum"
    if verdict == "settled" and not noisy:
        return "there is no noise"
    falls = _fall(curve, curve.distances), _fall(curve, curve.gaps + _ROUNDING)
    if verdict == "improving":
        return "nothing falls" if min(falls) >= (1.5 if noisy else 1) else ""
    is_biased = case.settings["protocol"] in _BIASED
    to_come = _fall_to_come(case, run, oracles, curve)
    if verdict == "settled" and not to_come < _BLOWN_UP:
        return "it goes on to blow up"
    least_fall = 0.5 if noisy else 0.9
    # Lost messages move a biased level by chance, so there a slight fall has to be an old one too.
    is_jostled = is_biased and case.settings["loss"] and case.settings["recovery"] == "sums"
    if is_jostled and max(falls) >= least_fall:
        least_fall = 0.5
    if to_come < least_fall:
        return "it is still falling"
    is_low = verdict == "stalled" and noisy and gap < 0.01 and distance < 0.1
    if is_low and not (is_biased and _is_mostly_bias(case, run, oracles, curve)):
        return "it is at a low noise floor"
    return ""


def _fall_to_come(case: Case, run: Run, oracles: list[Oracle], curve: Curve) -> float:
    """The errors of the same run as it goes on to twice its length, as a share of its last ones.

    Of the distance and the gap, it is the one that falls less.
    """
    length = 2 * run.plan.timing.iterations
    again = run_again(case, run, iterations=length)
    if again.summary["status"] != "finished":
        return np.inf
    (longer,) = again.samples.curves(oracles, length)
    return max(
        float(_stretch(longer, later, 0.75, 1).mean() / _stretch(curve, last, 0.75, 1).mean())
        for later, last in (
            (longer.distances, curve.distances),
            (longer.gaps + _ROUNDING, curve.gaps + _ROUNDING),
        )
    )


def _is_mostly_bias(case: Case, run: Run, oracles: list[Oracle], curve: Curve) -> bool:
    """Whether exact gradients, at the same steps, end at least half as far away."""
    again = run_again(case, run, batch="full")
    (exact,) = again.samples.curves(oracles, run.plan.timing.iterations)
    noisy_level = _stretch(curve, curve.distances, 0.75, 1).mean()
    return bool(_stretch(exact, exact.distances, 0.75, 1).mean() > noisy_level / 2)
