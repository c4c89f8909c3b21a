"""Judging a run that is over: its verdict, what holds it back, and whether it blew up.

Only what the run showed counts, and every test is a ratio, so the data's units change no verdict.
docs/verdicts.md gives the rules in words.
"""

import math
from enum import Enum, StrEnum, auto
from statistics import median
from typing import NamedTuple

from netemu.metrics.evidence import Evidence
from netemu.metrics.nearness import has_arrived
from netemu.metrics.noise import Level, explain_level
from netemu.metrics.trend import MetricRows, Trend, rows_since

# Gains from one quarter of the run to the next.
_LEAST_GAIN = 1e-3  # any slower, and a tenfold fall takes 500 such runs
_NOISY_GAIN = 0.1  # a noisy distance drifts by less than this with no trend at all
_BRISK_GAIN = 0.25  # any slower, and a tenfold fall takes two more such runs
_RESOLVED = 1e-12  # of the objective: a smaller gap is rounding error

# Until a change is so long past, the trend since then says nothing.
_HEALING_ROWS = 4
_HEALING_ITERATIONS = 50

_FEW_ITERATIONS = 10  # in which a good step, too, may hardly move the agents
_SAME_LEVEL = 2  # times an earlier level: a change of the network that costs less did no harm
_STANDSTILL = 0.02  # of the error: a run that never moved it by more has stood still
_AT_REST = 0.01  # of the error: a fixed point varies by less
_OVERSHOOT = 1.5  # times the distance: the best step goes 1, and a cycle of two goes 2
_SET_BACK = 2  # times the first distance
_FLUNG = 1e3  # times the first distance
_IN_SIGHT = 1e6  # times the first objective: from below that, any steady fall is a way back
_RUNS_TO_RETURN = 2  # in which a fall from higher up must get there
_FURTHEST_OPTIMUM = 1e3  # times the first objective: how high another part's optimum may lie


class Verdict(StrEnum):
    """How a run stands at its end."""

    CONVERGED = "converged"
    SETTLED = "settled"
    IMPROVING = "improving"
    STALLED = "stalled"
    UNKNOWN = "unknown"


class Symptom(Enum):
    """What a run shows of why it is not further."""

    TARGET_OUT_OF_REACH = auto()  # it is at the optimum
    TOO_SHORT = auto()
    ENDS_IN_FAULT = auto()
    KEEPS_RESTARTING = auto()
    COUNTS_THE_GONE = auto()
    SLOW = auto()
    CRAWLS = auto()  # it falls, and has hardly moved
    SET_BACK = auto()  # it falls, from far above its start
    STANDS_STILL = auto()
    RESTS_ELSEWHERE = auto()
    SWINGS = auto()
    OVERSHOOTS = auto()


class Judgement(NamedTuple):
    """A verdict, with a symptom if something holds the run back."""

    verdict: Verdict
    symptom: Symptom | None = None


def judge(run: Evidence) -> Judgement:
    """The verdict on a run that neither failed nor diverged."""
    if not run.problem.known:
        return Judgement(Verdict.UNKNOWN)
    if not run.measured:
        return Judgement(Verdict.STALLED)
    if run.target_held or (run.target_held is None and has_arrived(run)):
        return Judgement(Verdict.CONVERGED)
    if not run.rows[-1]["iteration"]:
        return Judgement(Verdict.STALLED, Symptom.TOO_SHORT)
    return _judge_network(run)


def _judge_network(run: Evidence) -> Judgement:
    """Faults and epochs decide which rows make the trend, and may themselves be the trouble."""
    rows = run.comparable_rows
    calm = rows_since(rows, run.last_change)
    if run.map_keeps_changing:
        if _is_falling(run, rows) or (not _is_brief(calm) and _is_falling(run, calm)):
            return Judgement(Verdict.IMPROVING)
        return Judgement(Verdict.STALLED, Symptom.KEEPS_RESTARTING)
    if run.changes and (run.ends_in_fault or _is_brief(calm)):
        if _was_stuck_before(run):
            return _judge_trend(run, rows)
        return Judgement(Verdict.IMPROVING, Symptom.ENDS_IN_FAULT if run.ends_in_fault else None)
    judgement = _judge_trend(run, calm)
    if run.stale_maps:
        return judgement._replace(symptom=Symptom.COUNTS_THE_GONE)
    return judgement


def _judge_trend(run: Evidence, rows: MetricRows) -> Judgement:
    if _is_falling(run, rows) and not _levels_off(run, rows):
        return _improving(run, rows)
    if run.target_held is False and has_arrived(run):
        return Judgement(Verdict.STALLED, Symptom.TARGET_OUT_OF_REACH)
    error = Trend.of(rows, run.error)
    symptom = Symptom.RESTS_ELSEWHERE
    if run.problem.stochastic and error.last:
        level = explain_level(run, rows)
        if level is Level.NOISE:
            # A floor may sink too slowly to see through the noise.
            return Judgement(Verdict.IMPROVING if run.floor_sinks else Verdict.SETTLED)
        if _creeps_down(run, rows):
            return _improving(run, rows)
        if level is Level.LARGE_STEP:
            symptom = Symptom.OVERSHOOTS
    elif error.variation() > _AT_REST and not _levels_off(run, rows):
        if all(trend.sinks(_AT_REST) for trend in _successive_trends(run, rows)):
            return _improving(run, rows)
        symptom = Symptom.SWINGS
    if _stood_still(run):
        too_short = run.rows[-1]["iteration"] < _FEW_ITERATIONS
        symptom = Symptom.TOO_SHORT if too_short else Symptom.STANDS_STILL
    elif _overshoots(run):
        symptom = Symptom.OVERSHOOTS
    return Judgement(Verdict.STALLED, symptom)


def _improving(run: Evidence, rows: MetricRows) -> Judgement:
    if _stood_still(run) and run.rows[-1]["iteration"] >= _FEW_ITERATIONS:
        return Judgement(Verdict.IMPROVING, Symptom.CRAWLS)
    if _is_set_back(run):
        return Judgement(Verdict.IMPROVING, Symptom.SET_BACK)
    is_brisk = Trend.of(rows, run.error).falls(_BRISK_GAIN)
    return Judgement(Verdict.IMPROVING, None if is_brisk else Symptom.SLOW)


def _levels_off(run: Evidence, rows: MetricRows) -> bool:
    """Whether a fall is dying out far above zero, with the agents held apart or x̄ at rest."""
    if run.decay_after is not None or not (run.ends_apart or _mean_rests(run, rows)):
        return False
    distance = Trend.of(rows, "distance")
    return bool(distance.last) and distance.fall_to_come() < _AT_REST * distance.last[-1]


def _mean_rests(run: Evidence, rows: MetricRows) -> bool:
    """Whether x̄ has stopped, so that a falling distance is only that of agents who gather."""
    is_still = Trend.of(rows, "mean_distance").variation() < _LEAST_GAIN
    return is_still and not _objective_falls(run, rows, 1 / 4)


def _is_falling(run: Evidence, rows: MetricRows) -> bool:
    if _has_swung_back(run, rows):
        return False
    # On a badly conditioned problem the objective falls long before the distance does.
    tests = _objective_falls, _error_falls, _mean_falls
    earlier = _first_three_quarters(rows)
    if run.problem.stochastic and run.optimum_objective is not None and len(earlier) > 1:
        descends = Trend.of(rows, run.error).descends(_NOISY_GAIN)
        if descends or _plunges(run, rows) or _leaves_a_plateau(run, rows):
            return True
        return any(falls(run, rows, 1 / 4) and falls(run, earlier, 1 / 3) for falls in tests)
    return any(falls(run, rows, 1 / 4) for falls in tests)


def _has_swung_back(run: Evidence, rows: MetricRows) -> bool:
    """Whether a slow swing, whose dip looks like a fall, has left it worse off than it was."""

    def rises(name: str) -> bool:
        return Trend.of(rows, name, span=1 / 8).rises()

    def ends_high(name: str) -> bool:
        middle_half = Trend.of(_first_three_quarters(rows), name, span=1 / 3).values
        return bool(middle_half) and Trend.of(rows, name).last[-1] > median(middle_half)

    # On a badly conditioned problem the distance may grow while the objective falls.
    worse_objective = rises("objective") or ends_high("objective")
    return rises(run.error) and ends_high(run.error) and worse_objective


def _plunges(run: Evidence, rows: MetricRows) -> bool:
    """Whether the error and the gap both halve, which shows through spikes that upset ranks."""
    assert run.optimum_objective is not None
    gap = Trend.of(rows, "objective", floor=run.optimum_objective)
    return gap.falls(_BRISK_GAIN) and gap.mean_halves() and Trend.of(rows, run.error).mean_halves()


def _leaves_a_plateau(run: Evidence, rows: MetricRows) -> bool:
    """Whether the error and the gap end clearly lower than noise has ever taken them."""
    assert run.optimum_objective is not None
    gap = Trend.of(rows, "objective", floor=run.optimum_objective, span=1 / 8)
    error = Trend.of(rows, run.error, span=1 / 8)
    return gap.ends_at_a_new_low(_NOISY_GAIN) and error.ends_at_a_new_low(_NOISY_GAIN)


def _creeps_down(run: Evidence, rows: MetricRows) -> bool:
    """Whether a noisy error falls slowly, but quarter after quarter."""
    trends = _successive_trends(run, rows)
    return all(trend.falls(_LEAST_GAIN) or trend.sinks(_NOISY_GAIN) for trend in trends)


def _successive_trends(run: Evidence, rows: MetricRows) -> list[Trend]:
    """The error's trend into the last quarter, and into the one before."""
    return [Trend.of(rows, run.error), Trend.of(_first_three_quarters(rows), run.error, span=1 / 3)]


def _first_three_quarters(rows: MetricRows) -> MetricRows:
    """Noise drifts down for one quarter as often as up, but a true fall shows before it too."""
    first, last = rows[0]["time"], rows[-1]["time"]
    return [row for row in rows if row["time"] <= last - (last - first) / 4]


def _error_falls(run: Evidence, rows: MetricRows, span: float) -> bool:
    error = Trend.of(rows, run.error, span=span)
    if run.problem.stochastic:
        return error.falls(_NOISY_GAIN)
    return error.falls(_LEAST_GAIN) or error.peaks_halve()


def _mean_falls(run: Evidence, rows: MetricRows, span: float) -> bool:
    """Local steps, or noise, scatter the agents, which hides a fall that x̄ shows."""
    mean = Trend.of(rows, "mean_distance", span=span)
    if not mean.falls(_LEAST_GAIN):
        return False
    nearest = min(Trend.of(rows, "distance", span=span).values)
    least_gain = _NOISY_GAIN if run.problem.stochastic else _AT_REST
    return median(mean.before) - median(mean.last) > least_gain * nearest


def _objective_falls(run: Evidence, rows: MetricRows, span: float) -> bool:
    if run.optimum_objective is None:
        # Thirds hold more rows than quarters, and so show a slow fall through more noise.
        trends = (Trend.of(rows, "objective", span=share) for share in (span, 1 / 3))
        return any(trend.falls(_LEAST_GAIN) for trend in trends)
    gap = Trend.of(rows, "objective", floor=run.optimum_objective, span=span)
    if not gap.falls(_LEAST_GAIN):
        return False
    # The objective is that of x̄, and says nothing of agents that stay apart.
    if (rows[-1]["mean_distance"] or 0.0) < (rows[-1]["consensus_error"] or 0.0):
        return False
    return abs(median(gap.before)) > _RESOLVED * abs(run.optimum_objective)


def _is_brief(rows: MetricRows) -> bool:
    if len(rows) < _HEALING_ROWS:
        return True
    return bool(rows[-1]["iteration"] - rows[0]["iteration"] < _HEALING_ITERATIONS)


def _was_stuck_before(run: Evidence) -> bool:
    """Whether it had levelled off where it is now before the network ever changed."""
    before = [row for row in run.rows if row["time"] < run.changes[0]]
    if _is_brief(before) or _is_falling(run, before):
        return False
    level = Trend.of(before, run.error).values
    return bool(level) and run.rows[-1][run.error] <= _SAME_LEVEL * max(level)


def _stood_still(run: Evidence) -> bool:
    errors = [row[run.error] for row in run.comparable_rows if row[run.error] is not None]
    return bool(errors) and max(errors) - min(errors) <= _STANDSTILL * max(errors)


def _is_set_back(run: Evidence) -> bool:
    """Whether its own steps have left it much further off than it would be with no work done."""
    start = _first_distance(run, run.rows)
    if not start or run.changes or not run.peak:
        return False
    return bool(run.rows[-1]["distance"] > _SET_BACK * start)


def _first_distance(run: Evidence, rows: MetricRows) -> float | None:
    """That of these rows, or of a cold start if that is further. None with no known optimum."""
    cold = run.cold_distance
    return None if cold is None else max(cold, rows[0]["distance"] or 0.0)


def _overshoots(run: Evidence) -> bool:
    """Whether one step from x̄ leaps across x*: a cycle of two, whose error can look at rest."""
    slope, distance = run.worst.measures["grad_norm"], run.worst.measures["mean_distance"]
    if slope is None or distance is None:
        return False
    return run.peak * run.worst.step * slope > _OVERSHOOT * distance


def blew_up(run: Evidence) -> bool:
    """Whether it ends far worse than it would be with no work done, and is not on its way back."""
    rows = rows_since(run.rows, max((t for t in run.changes if t in run.faults), default=0.0))
    objectives = [row["objective"] for row in rows if row["objective"] is not None]
    if not objectives or not run.parts:
        return False
    if not math.isfinite(objectives[-1]) or _flies_apart(run, rows):
        return True
    baseline = _baseline(run, objectives[0])
    ending = Trend.of(rows, "objective", span=1 / 8).last or objectives
    rise = median(ending) - baseline
    if not rise > abs(baseline):
        return False
    # The problem's own scale serves where f starts near 0. It costs more, so it comes second.
    start = max(abs(baseline), run.problem.scale())
    return bool(rise > start) and not _is_coming_back(run, rows, _IN_SIGHT * start / rise)


def _flies_apart(run: Evidence, rows: MetricRows) -> bool:
    """Agents can do that about an x̄ that stays good, so that the objective shows nothing."""
    start, distance = _first_distance(run, rows), Trend.of(rows, "distance")
    if start is None or not distance.last or min(distance.last) <= max(distance.before):
        return False
    return distance.last[-1] > _FLUNG * start


def _is_coming_back(run: Evidence, rows: MetricRows, goal: float) -> bool:
    """Over the last half, or steeply at the very end, as after a late setback.

    The objective must fall fast enough to reach `goal`, a share of its height, in a few more runs.
    """
    share_of_run = (rows[-1]["iteration"] - rows[0]["iteration"]) / max(rows[-1]["iteration"], 1)

    def falls(span: float, least_gain: float) -> bool:
        needed = 1 - goal ** (span * share_of_run / _RUNS_TO_RETURN)
        return Trend.of(rows, "objective", span=span).falls(max(least_gain, needed))

    lately = Trend.of(rows, "objective", span=1 / 24).values
    steadily = len(lately) >= _HEALING_ROWS and lately == sorted(lately)[::-1]
    return falls(1 / 4, _LEAST_GAIN) or (steadily and falls(1 / 24, _NOISY_GAIN))


def _baseline(run: Evidence, after_last_fault: float) -> float:
    """The highest objective that is no fault of the step."""
    start = run.cold_objective
    if run.rows[0]["objective"] is not None:
        start = max(start, run.rows[0]["objective"])
    # The last fault may have found the agents at another part's optimum.
    return max(start, min(after_last_fault, _FURTHEST_OPTIMUM * abs(start)))
