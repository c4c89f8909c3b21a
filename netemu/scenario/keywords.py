"""The keywords of `netemu.run` and `netemu.sweep`, typed so that an editor can complete them.

There is one for every table and every key of a scenario, which a test checks. These types only
guide the caller: the scenario's models validate the values and hold the defaults.
"""

from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from os import PathLike
from typing import Any, Literal, TypedDict

Time = str | timedelta | Literal[0]  # "50ms"
Share = float | str  # 0.1 or "10%"
Rate = str | PathLike[str]  # "10Mbit/s", or a Mahimahi file
Whole = int | float | str  # 10000, 1e4 or "10,000"
Column = int | str  # a number from 1, or a name
Label = bool | int | float | str
Keys = Mapping[str, Any]  # a whole table, as in {"loss": 0.2}
Code = str | Callable[..., Any]  # a built-in's name, "file.py:function", or the object itself


class Settings(TypedDict, total=False):
    """For `**settings: Unpack[Settings]`. docs/scenarios.md says where each key is described."""

    format: int
    seed: Whole
    iterations: Whole | None
    duration: Time | None
    engine: Literal["processes", "sim", "arrays", "compose", "ray"]
    clock: Literal["virtual", "wall"]
    target: float | None
    stop_at_target: bool
    start: Any  # a run folder, its final.npz, a Result, an array, or a .npy file
    trace: bool
    faults: Sequence[Keys]

    topology: Any  # the table, or its `graph`
    graph: Any  # a family such as "cycle:20", a file, a NetworkX graph or a matrix
    edge_value: str | None
    columns: Sequence[str] | Keys | None
    min_delivery: Share | None
    largest_part: bool
    two_way: bool
    time_scale: float | None
    range: float | None
    sample_every: Time | None
    loop_after: Time | None
    varying: Literal["matching", "one-peer"] | Sequence[Any] | Callable[[int], Any] | None

    problem: Code | Keys  # the table, or its `kind`
    kind: Code
    l1: float | None
    l2: float | None
    nonconvex: float | None
    noise: float | None
    batch: Whole | Literal["full"]
    hidden: Sequence[int] | Whole | None
    parameters: Whole | None
    convex: bool | None
    operator: bool | None
    optimum: Any  # an array, or a .npy file
    data: str | PathLike[str] | Any  # or (X, y), a data frame, or a list of those, one an agent
    test: str | PathLike[str] | Any
    split: str | None
    dimension: Whole | None
    rows: Whole | None
    intercept: bool
    standardize: bool
    label: Column | None
    classes: Sequence[Label] | None
    positive: Label | None
    ignore: Sequence[Column] | Column | None
    one_hot: bool
    missing: Literal["refuse", "drop", "mean"]
    header: bool | None
    decimal: Literal[".", ","] | None

    protocol: Code | Keys  # the table, or its `name`
    name: Code
    step: float | str  # or "auto"
    schedule: Code | None  # such as "cosine", or a function of the iteration
    decay_after: float | None
    # The built-in protocols' own keys.
    matrix: Literal["A", "W"]
    warmup: int
    gossips: int
    momentum: float
    feedback: float | None
    probability: float | None
    local_steps: int
    penalty: float
    relaxation: float
    consensus_step: float | None
    compressor: Literal["top-k", "random-k", "quantise"]
    keep: float
    bits: int

    links: Keys
    latency: Time
    jitter: Time
    distribution: Literal["uniform", "normal", "exponential", "pareto"]
    loss: Share
    burst: float | None
    duplicate: Share
    corrupt: Share
    mtu: Whole | None
    bandwidth: Rate | None
    queue: Whole | None
    recovery: Literal["sums", "retransmit", "none"]
    inject: bool
    transport: Literal["zmq", "udp"]
    medium: Literal["wired", "radio"]
    override: Sequence[Keys]

    agents: Keys
    compute: Time
    compute_spread: float
    churn: Keys | str | PathLike[str] | Any  # the table, or just its file or data frame
    uplink: Rate | None
    downlink: Rate | None
    pacing: Literal["auto", "sync", "async"]
    window: Time | None
    timeout: Time | Literal["auto", "never"]
