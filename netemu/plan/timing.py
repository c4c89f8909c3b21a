"""The times of a run: its window, its length, and the end of discovery."""

from netemu.agent import Discovery, Pacing
from netemu.agent.setup import Depth
from netemu.driver import Clock, Sampling, Timing
from netemu.driver.timing import NominalPace
from netemu.errors import InputError
from netemu.network import LinkModel
from netemu.plan.discovery import AsyncListening, map_bytes, refuse_hopeless_links, sync_discovery
from netemu.plan.network import Network
from netemu.plan.rehearsal import Rehearsal
from netemu.scenario.model import DEFAULT_ITERATIONS, Scenario
from netemu.units import MICROSECOND, MILLISECOND, NEVER, format_duration

_TICK = MICROSECOND  # the default window is a whole number of these, and at least one
_LATE = 0.005  # the share of messages that may miss the default window
_MOST_ITERATIONS = 10**9
# The operating system has delays of its own, which grow with the processes that share a core.
_WALL_WINDOW = 4 * MILLISECOND
_WALL_WINDOW_AN_AGENT = 150 * MICROSECOND


def plan_timing(
    scenario: Scenario, network: Network, rehearsal: Rehearsal, depth: Depth, pacing: Pacing
) -> tuple[Timing, Discovery]:
    """The timing has no samples but the first and the last."""
    compute, clock = scenario.agents.least_compute, Clock(scenario.clock)
    refuse_hopeless_links(network, rehearsal.whole)
    window = scenario.agents.window or _default_window(scenario, network, rehearsal.size)
    pace = rehearsal.pace(window, compute)
    if pacing is Pacing.SYNC:
        _refuse_timeless_duration(scenario, network, rehearsal)
        discovery = sync_discovery(network, depth, pace.period)
    else:
        discovery = AsyncListening(network, rehearsal, pace.period, clock).discovery(depth)
    expected = _expected_iterations(scenario, pace)
    timing = Timing(
        pacing,
        clock,
        compute,
        window,
        pace,
        discovery.start,
        iterations=NEVER if scenario.duration else expected,
        duration=scenario.duration or min(_nobody_left(network) + pace.period, NEVER),
        sampling=Sampling(expected, count=1, growth=expected),
    )
    return timing, discovery


def _nobody_left(network: Network) -> int:
    """The time from which every agent is down for good, so that none can count iterations."""
    latest = 0
    for agent in range(network.map.size):
        changes = network.health_changes(agent)
        if not changes:
            return NEVER
        time, health = changes[-1]
        if health.up:
            return NEVER
        latest = max(latest, time)
    return latest


def _refuse_timeless_duration(scenario: Scenario, network: Network, rehearsal: Rehearsal) -> None:
    """Under sync pacing there is no window, so only gradients and links take emulated time."""
    if not scenario.duration or scenario.clock == Clock.WALL:
        return
    links_take_time = any(
        model.latency or model.jitter or model.bandwidth or model.failure(rehearsal.size)
        for model in network.distinct_models
    )
    if not links_take_time and not rehearsal.gradients * scenario.agents.compute:
        raise InputError(
            "under sync pacing these iterations take no emulated time, so the duration would "
            "never pass; give iterations, or a latency"
        )


def _expected_iterations(scenario: Scenario, pace: NominalPace) -> int:
    if not scenario.duration:
        return scenario.iterations or DEFAULT_ITERATIONS
    iterations = max(scenario.duration * pace.iterations // pace.period, 1)
    if iterations > _MOST_ITERATIONS:
        raise InputError(
            f"a duration of {format_duration(scenario.duration)} is {iterations:,} iterations, "
            f"past the limit of {_MOST_ITERATIONS:,}; shorten it, or raise agents.compute"
        )
    return iterations


def _default_window(scenario: Scenario, network: Network, size: int) -> int:
    """Long enough for nearly every message of `size` bytes, even one with the whole map."""
    longest = size + map_bytes(network)

    def needed(model: LinkModel) -> int:
        sending, retries = model.transmission(longest), 0
        if scenario.links.recovery == "retransmit":
            retries = max(model.longest_gap(size, _LATE) - 1, 0)
        return model.delay(1 - _LATE) + sending + retries * (model.retry + sending)

    window = max(map(needed, network.distinct_models), default=0)
    if scenario.clock == Clock.WALL:
        window += max(_WALL_WINDOW, _WALL_WINDOW_AN_AGENT * network.map.size)
    return max(-(-window // _TICK), 1) * _TICK
