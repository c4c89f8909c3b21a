"""From `protocol.schedule` and `protocol.decay_after` to the schedule of a run's step."""

from collections.abc import Mapping
from typing import Any

from netemu.agent.schedule import Schedule
from netemu.errors import InputError, ProtocolError, suggest
from netemu.scenario.code import is_code, load_code
from netemu.scenario.fields import parse_whole
from netemu.scenario.model import DEFAULT_ITERATIONS, Scenario

_SHAPES = ("constant", "decay", "cosine", "warm-up")
_USUAL_SHARE = 0.1  # of the run: the length of a warm-up, and the time by which a decay halves


def make_schedule(scenario: Scenario, options: Mapping[str, Any]) -> Schedule:
    """Raise InputError for one that cannot run. `options` are the protocol function's keywords."""
    table = scenario.protocol
    spec = table.schedule
    if spec is None or "schedule" in options:
        return Schedule(decay_after=table.decay_after)
    if isinstance(spec, str) and not is_code(spec):
        return _named(spec, scenario)
    function = load_code(spec) if isinstance(spec, str) else spec
    if not callable(function):
        raise InputError(f"protocol.schedule: {function!r:.60} is neither a name nor a function")
    schedule = Schedule(decay_after=table.decay_after, function=function)
    try:
        schedule.share(0)
    except ProtocolError as error:
        raise InputError(str(error)) from error
    return schedule


def _named(spec: str, scenario: Scenario) -> Schedule:
    """From a text such as "cosine", or "warm-up:100+decay:500"."""
    lengths: dict[str, float] = {}
    decay_after = scenario.protocol.decay_after
    for term in spec.lower().split("+"):
        shape, colon, length = (part.strip() for part in term.partition(":"))
        shape = {"warmup": "warm-up", "warm_up": "warm-up"}.get(shape, shape)
        if shape not in _SHAPES:
            hint = suggest(shape, [*_SHAPES, "file.py:function"])
            raise InputError(f"unknown protocol.schedule {shape!r}; {hint}")
        if shape in lengths:
            raise InputError(f"protocol.schedule names {shape} twice")
        if shape == "decay" and decay_after is not None:
            if colon:
                raise InputError(f"give {term.strip()} or protocol.decay_after, not both")
        elif shape != "constant":
            lengths[shape] = _given_length(shape, length) if colon else _usual(shape, scenario)
    warm_up, cosine = int(lengths.get("warm-up", 0)), int(lengths.get("cosine", 0))
    if cosine and cosine <= warm_up:
        raise InputError(
            f"protocol.schedule: the cosine ends at iteration {cosine:,}, "
            f"and the warm-up takes {warm_up:,}; shorten the warm-up"
        )
    return Schedule(warm_up, lengths.get("decay", decay_after), cosine or None)


def _given_length(shape: str, text: str) -> int:
    try:
        length = parse_whole(text)
    except ValueError as error:
        raise InputError(f"protocol.schedule: {error}") from None
    if length < 1:
        raise InputError(f"protocol.schedule: {shape} takes iterations from 1 up, not {length}")
    return length


def _usual(shape: str, scenario: Scenario) -> int:
    if scenario.duration:
        raise InputError(
            f"protocol.schedule: a run with a duration has no set number of iterations; "
            f"give {shape} its own, as in {shape}:1000"
        )
    iterations = scenario.iterations or DEFAULT_ITERATIONS
    return iterations if shape == "cosine" else max(round(_USUAL_SHARE * iterations), 1)
