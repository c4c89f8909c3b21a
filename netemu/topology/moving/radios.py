"""Radios that move. One hears another while it is within that one's range."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from netemu.errors import InputError
from netemu.topology.draws import LONGEST_RANGE
from netemu.topology.moving.history import History, joined
from netemu.units import MILLISECOND
from netemu.vectors import Indices, Vector

_MOST_RADIOS = 1000  # every pair is followed
_TICK = MILLISECOND  # the default time of an iteration
_STRIDE = 0.01  # of the square's side, in a tick
# A tour is long enough to pass for endless, unless there are too many pairs to follow for so long.
_LONGEST_TOUR = 50_000  # ticks
_SHORTEST_TOUR = 1000
_PAIR_TICKS = 20_000_000
_MEAN_LEG = 0.52  # between two random points of the unit square


class Track(NamedTuple):
    """Where one radio is from each of `times` on, and its range. It is absent before the first.

    places: a row for each coordinate, and a column for each time.
    """

    times: Indices
    places: Vector
    ranges: Vector


def check_radios(name: str, count: int) -> None:
    """Refuse more radios than can be followed."""
    if count > _MOST_RADIOS:
        raise InputError(f"{name} has {count:,} moving radios, past the limit of {_MOST_RADIOS:,}")


def history_of_tracks(
    name: str, names: Sequence[str], tracks: Sequence[Track], period: int
) -> History:
    """A row for each time that one radio comes into another's range, or leaves it."""
    times, senders, receivers, up = [], [], [], []
    for i, j in combinations(range(len(tracks)), 2):
        one, other = _at_the_same_times(tracks[i], tracks[j])
        squares = np.square(one.places - other.places).sum(axis=0)
        for sender, receiver, ranges in ((i, j, one.ranges), (j, i, other.ranges)):
            heard = squares <= np.square(ranges)
            if heard.any():
                changes = np.flatnonzero(heard != np.append(False, heard[:-1]))
                times.append(one.times[changes])
                up.append(heard[changes])
                senders.append(np.full(len(changes), sender))
                receivers.append(np.full(len(changes), receiver))
    return History(
        name,
        names,
        period,
        joined(times, np.int64),
        joined(senders, np.int64),
        joined(receivers, np.int64),
        joined(up, np.bool_),
        positions=np.array([track.places[:2, 0] for track in tracks]),
    )


def random_waypoints(
    name: str, count: int, least_range: float, rng: np.random.Generator
) -> History:
    """The random waypoint model in the unit square, at one speed and with no rests."""
    check_radios(name, count)
    ticks = min(max(2 * _PAIR_TICKS // count**2, _SHORTEST_TOUR), _LONGEST_TOUR)
    times = np.arange(ticks) * _TICK
    ranges = least_range * rng.uniform(1, LONGEST_RANGE, count)
    tracks = [Track(times, _tour(ticks, rng), np.full(ticks, reach)) for reach in ranges]
    return history_of_tracks(name, [str(radio) for radio in range(count)], tracks, ticks * _TICK)


def _tour(ticks: int, rng: np.random.Generator) -> Vector:
    """A radio's place at each tick. Its last waypoint is its first, so the loop has no jump."""
    length = ticks * _STRIDE
    waypoints = rng.random((int(2 * length / _MEAN_LEG), 2))
    way_home = np.linalg.norm(waypoints - waypoints[0], axis=1)
    in_reach = _travelled(waypoints) + way_home <= length
    waypoints = np.vstack([waypoints[in_reach], waypoints[0]])
    along = np.arange(ticks) * _STRIDE
    return np.array([np.interp(along, _travelled(waypoints), axis) for axis in waypoints.T])


def _travelled(waypoints: Vector) -> Vector:
    legs = np.linalg.norm(np.diff(waypoints, axis=0), axis=1)
    return np.append(0, np.cumsum(legs))


def _at_the_same_times(one: Track, other: Track) -> tuple[Track, Track]:
    """Both tracks at each time that either moves, once both are there."""
    if one.times is other.times or np.array_equal(one.times, other.times):
        return one, other
    times = np.sort(np.append(one.times, other.times), kind="stable")
    times = times[times >= max(one.times[0], other.times[0])]

    def held(track: Track) -> Track:
        latest = np.searchsorted(track.times, times, side="right") - 1
        return Track(times, track.places[:, latest], track.ranges[latest])

    return held(one), held(other)
