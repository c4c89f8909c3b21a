"""Whether gradient noise explains the error at which a run has levelled off.

Near an optimum, stochastic gradient descent wanders like an Ornstein-Uhlenbeck process. Two things
then hold whatever the protocol and its step, and each rules out another way of levelling off:

- ‖∇f(x̄)‖² stays below the variance of the agents' mean gradient. An unstable step goes past that.
- A squared error varies like a χ² with the noise's degrees of freedom. A bias, or a step too small
  to move, leaves it steadier than that.
"""

from enum import Enum, auto
from statistics import fmean, median, pstdev
from typing import NamedTuple

import numpy as np

from netemu.metrics.evidence import Evidence
from netemu.metrics.nearness import own_gradients, some_agents
from netemu.metrics.trend import MetricRows, Trend

_LEAST_PAIRS, _MOST_PAIRS = 8, 128  # of sampled gradients
_GRADIENTS_A_PAIR = 50  # of the run's own, so that measuring adds a twenty-fifth at most
_LOUDEST = 3.0  # times the variance; a step of 1.5/L gives this, and 2/L is unstable
_STEADIEST = 1 / 3  # of a χ²'s variation, since samples are few and correlated
_UNSTEADY = 0.3  # of its mean: so much variation is enough, since few directions are hard to count
_LEAST_COSINE = 0.5  # then a quarter of the disagreement is bias
_CHANCE = 2.5  # standard deviations, which noise passes once in 160 runs
_HIGHEST_GAP = 0.5  # of the cold start's: a floor above that is no success
_LEAST_FALL = 0.05  # of the cold objective, where the gap is not known
_DROWNED = 1e-3  # of the variance: a first gradient so small left nothing to gain


class Level(Enum):
    """What holds a noisy run's error up."""

    NOISE = auto()
    LARGE_STEP = auto()
    OFFSET = auto()  # a bias, or a step too small to close the distance


class _Noise(NamedTuple):
    variance: float  # E‖error‖² of the agents' mean gradient
    freedom: float  # the effective number of its directions, (tr Σ)² / tr Σ²


def explain_level(run: Evidence, rows: MetricRows) -> Level:
    """Why the error in these rows, which has stopped falling, is no lower."""
    noises = [_measure_noise(run, part) for part in run.parts]
    # A row has the largest of the parts' gradients, and the worst part's distances.
    loudest, noise = max(noises), noises[run.parts.index(run.worst.agents)]
    if median(Trend.of(rows, "grad_norm").values) ** 2 > _LOUDEST * loudest.variance:
        wanders = _wanders(_squares(rows, "grad_norm"), loudest.freedom)
        return Level.LARGE_STEP if wanders else Level.OFFSET
    if not _mean_wanders(run, rows, noise) or _held_apart(run, rows, noise):
        return Level.OFFSET
    return Level.NOISE if _has_gained(run, rows, noise) else Level.LARGE_STEP


def _measure_noise(run: Evidence, part: list[int]) -> _Noise:
    """From pairs of sampled gradients, whose difference needs no exact gradient."""
    problem = run.problem
    x = problem.optimum(part)
    if x is None:
        x = np.nanmean(run.x[part], axis=0)
    affordable = int(run.rows[-1]["gradients"] * len(part)) // _GRADIENTS_A_PAIR
    pairs = min(max(affordable, _LEAST_PAIRS), _MOST_PAIRS)
    rng = np.random.default_rng(0)
    samplers = [problem.objectives[agent].sampler(rng) for agent in rng.permutation(part)[:pairs]]
    turns = (samplers[pair % len(samplers)] for pair in range(pairs))
    errors = np.array([sample(x) - sample(x) for sample in turns], np.float64) / np.sqrt(2)
    products = errors @ errors.T
    trace = float(products.diagonal().mean())
    trace_of_square = float(np.mean(products[np.triu_indices(pairs, 1)] ** 2))
    freedom = trace**2 / trace_of_square if trace_of_square else len(x)
    return _Noise(trace / len(part), min(max(freedom, 1.0), len(x)))


def _mean_wanders(run: Evidence, rows: MetricRows, noise: _Noise) -> bool:
    if run.optimum_objective is None:
        return _wanders(_squares(rows, "grad_norm"), noise.freedom)
    gaps = Trend.of(rows, "objective", floor=run.optimum_objective).values
    if len(run.parts) == 1 and _wanders(gaps, noise.freedom):  # else the gap may be another part's
        return True
    return _wanders(_squares(rows, "mean_distance"), noise.freedom)


def _held_apart(run: Evidence, rows: MetricRows, noise: _Noise) -> bool:
    """Whether most of the distance is a steady disagreement, which x̄ does not show."""
    apart, off = _squares(rows, "consensus_error"), _squares(rows, "mean_distance")
    if not off or median(apart) <= median(off):
        return False
    freedom = noise.freedom * len(run.worst.agents)
    return not _wanders(apart, freedom) or _lean_their_own_way(run, freedom)


def _lean_their_own_way(run: Evidence, freedom: float) -> bool:
    """Whether the agents sit off x̄ down their own gradients, as those of DGD do.

    Noise points anywhere, so its cosine with those gradients is about 1/√freedom.
    """
    part = run.worst.agents
    mean = np.nanmean(run.x[part], axis=0)
    offsets = np.nan_to_num(run.x[list(some_agents(part))] - mean)
    downhill = -own_gradients(run.problem, part, mean)
    cosine = max(_LEAST_COSINE, _CHANCE / freedom**0.5)
    lengths = np.linalg.norm(offsets) * np.linalg.norm(downhill)
    return bool(np.vdot(offsets, downhill) > cosine * lengths)


def _has_gained(run: Evidence, rows: MetricRows, noise: _Noise) -> bool:
    """A loss with bounded gradients never gets loud, however large the step. It only stays high."""
    first_slope = run.rows[0]["grad_norm"] or 0.0
    if first_slope**2 <= _DROWNED * noise.variance:
        return True
    # A run that ends in a burst is no success, however low it was before.
    objectives = Trend.of(rows, "objective").values, Trend.of(rows, "objective", span=1 / 8).last
    cold, level = run.cold_objective, max(*map(median, objectives), objectives[-1][-1])
    if run.optimum_objective is None:
        return level <= cold - _LEAST_FALL * abs(cold)
    if _further_than_cold_start(run, rows):
        return False
    return level - run.optimum_objective <= _HIGHEST_GAP * (cold - run.optimum_objective)


def _further_than_cold_start(run: Evidence, rows: MetricRows) -> bool:
    """Agents can swing wildly about an x̄ that is good."""
    cold = run.cold_distance
    distances = Trend.of(rows, "distance").values, Trend.of(rows, "distance", span=1 / 8).last
    if cold is None or not all(distances):
        return False
    return bool(max(map(median, distances)) > cold)


def _squares(rows: MetricRows, name: str) -> list[float]:
    return [value * value for value in Trend.of(rows, name).values]


def _wanders(squares: list[float], freedom: float) -> bool:
    """A χ² has a standard deviation of √(2/freedom) times its mean."""
    if not squares or not np.isfinite(squares).all():
        return False
    least = min(_STEADIEST * (2 / freedom) ** 0.5, _UNSTEADY)
    return bool(pstdev(squares) > least * abs(fmean(squares)))
