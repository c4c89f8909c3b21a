"""The times of a run: the window, the period, discovery, timeouts and samples."""

import math
from collections.abc import Collection, Iterable
from statistics import fmean
from typing import Literal

from netemu.agent import Discovery, Pacing
from netemu.driver import Clock, Sampling, Timing
from netemu.driver.timing import Rhythm
from netemu.errors import InputError
from netemu.network import LinkModel
from netemu.plan.network import Network
from netemu.plan.rehearsal import Rehearsal
from netemu.scenario.model import DEFAULT_ITERATIONS, Scenario
from netemu.units import MICROSECOND, MILLISECOND, NEVER, SECOND, format_duration

Depth = Literal["row", "neighbours", "map"]

_TICK = MICROSECOND
_LATE = 0.005  # the share of messages that may miss the default window
_NEGLIGIBLE = 1e-12  # the chance of missing a link, or of giving up on a live one
_DELAYED = 1e-3  # the share of messages that may take longer than a hop
_LEAST_PATIENCE = 8  # periods
_LONGEST_HELLO = 100_000  # periods
_MOST_ITERATIONS = 10**9
# The operating system has delays of its own.
_WALL_WINDOW = 4 * MILLISECOND
_WALL_WINDOW_AN_AGENT = 150 * MICROSECOND
_WALL_HELLO = 300 * MILLISECOND
_WALL_PATIENCE = SECOND


def plan_timing(
    scenario: Scenario, network: Network, rehearsal: Rehearsal, depth: Depth, pacing: Pacing
) -> tuple[Timing, Discovery]:
    compute, clock = scenario.agents.compute, Clock(scenario.clock)
    _refuse_hopeless_links(network.possible_models, rehearsal.size)
    window = scenario.agents.window or _default_window(scenario, network, rehearsal.size)
    rhythm = rehearsal.rhythm(window, compute)
    period = rhythm.period
    hops = 0 if depth == "row" else 1 if depth == "neighbours" else network.map.diameter
    if pacing is Pacing.SYNC:
        discovery = Discovery(depth, period, hello=period, start=(1 + hops) * period)
    else:
        discovery = _discovery(network, rehearsal.size, depth, hops, period, clock is Clock.WALL)
    expected = _expected_iterations(scenario, rhythm)
    timing = Timing(
        pacing,
        clock,
        compute,
        window,
        rhythm,
        discovery.start,
        iterations=NEVER if scenario.duration else expected,
        duration=scenario.duration or min(_nobody_left(network) + period, NEVER),
        sampling=Sampling(expected, count=1, growth=expected),
    )
    return timing, discovery


def _nobody_left(network: Network) -> int:
    """The time from which every agent is down for good, so that none can count iterations."""
    last_changes = [network.health_changes(agent)[-1:] for agent in range(network.map.size)]
    down = [time for change in last_changes for time, health in change if health.state != "up"]
    return max(down) if len(down) == network.map.size else NEVER


def _expected_iterations(scenario: Scenario, rhythm: Rhythm) -> int:
    if not scenario.duration:
        return scenario.iterations or DEFAULT_ITERATIONS
    iterations = max(scenario.duration * rhythm.iterations // rhythm.period, 1)
    if iterations > _MOST_ITERATIONS:
        raise InputError(
            f"a duration of {format_duration(scenario.duration)} is {iterations:,} iterations, "
            f"past the limit of {_MOST_ITERATIONS:,}; shorten it, or raise agents.compute"
        )
    return iterations


def _refuse_hopeless_links(models: Iterable[LinkModel], size: int) -> None:
    for model in models:
        if model.failure(size) > 0.9995 or model.longest_gap(size, _NEGLIGIBLE) > _LONGEST_HELLO:
            raise InputError(
                f"a link would lose {model.failure(size):.2%} of these {size:,}-byte messages, in "
                "runs too long to tell from a cut; lower its loss or burst, raise its mtu, or "
                "leave it out with topology.min_delivery=0.1"
            )


def _map_bytes(network: Network) -> int:
    return 16 * network.map.size + (12 if network.map.weighted else 3) * len(network.map.mix)


def _default_window(scenario: Scenario, network: Network, size: int) -> int:
    longest = size + _map_bytes(network)

    def needed(model: LinkModel) -> int:
        sending = model.transmission(longest)
        retries = (
            model.longest_gap(size, _LATE) - 1 if scenario.links.recovery == "retransmit" else 0
        )
        return model.delay(1 - _LATE) + sending + max(retries, 0) * (model.retry + sending)

    window = max(map(needed, network.distinct_models), default=0)
    if scenario.clock == "wall":
        window += max(_WALL_WINDOW, _WALL_WINDOW_AN_AGENT * network.map.size)
    return max(-(-window // _TICK), 1) * _TICK


def _discovery(
    network: Network, size: int, depth: Depth, hops: int, period: int, wall: bool
) -> Discovery:
    models = network.distinct_models or {LinkModel()}
    hello = max(_silence(models, size, period), math.ceil(_WALL_HELLO / period) * wall)
    possible = network.possible_models or models
    page = min((m.mtu for m in possible if m.mtu and m.loss), default=_map_bytes(network))
    pages = math.ceil(_map_bytes(network) / page)
    usual = size + page if pages > 1 else size
    # A degraded link is no dead one, but explains no more silence than its fault lasts.
    degraded = sum(f.until - f.at for f in network.faults if f.kind == "degrade") // period
    silence = min(_silence(possible, usual, period), _silence(models, usual, period) + degraded)
    patience = (silence + _LEAST_PATIENCE) * period
    # A row that a link misses comes with the whole map, a few frames later.
    missed = fmean(model.longest_gap(usual, 0.05) for model in models)
    flood = hops * (_hop(models, size, period) + missed) + (max(4, pages) * missed if hops else 0)
    return Discovery(
        depth,
        period,
        hello=hello * period,
        start=(hello + math.ceil(flood)) * period,
        patience=max(patience, _WALL_PATIENCE * wall) if depth == "map" else None,
        page=page if pages > 1 else None,
    )


def _silence(models: Collection[LinkModel], size: int, period: int) -> int:
    """The periods in which each of these links is heard, but for a negligible chance."""
    lost = max(model.longest_gap(size, _NEGLIGIBLE) for model in models)
    delayed = round(math.log(_NEGLIGIBLE, _DELAYED)) if any(m.jitter for m in models) else 0
    return lost + delayed + _hop(models, size, period)


def _hop(models: Iterable[LinkModel], size: int, period: int) -> int:
    return 1 + max(m.delay(1 - _DELAYED) + m.transmission(size) for m in models) // period
