"""What runs and trials cost.

Work is counted in frames, numbers and rows, and priced in the seconds that it takes on one core of
a busy machine. A quiet one is up to three times as fast. No clock is read, so the price is the same
everywhere.
"""

from collections.abc import Sequence
from functools import cached_property
from statistics import fmean

from netemu.agent import Pacing
from netemu.autostep.moving import typical_stretch
from netemu.autostep.on_arrays import MOST_BATCHED
from netemu.objectives import Objective
from netemu.objectives.custom import AgentFunction, RowFunction
from netemu.objectives.linear import Linear
from netemu.objectives.loss import Loss
from netemu.objectives.mlp import Mlp
from netemu.plan.draft import Draft
from netemu.plan.network import Network
from netemu.topology.hops import most_hops

_ENOUGH_ITERATIONS = 2000  # more of a run buy no longer trials, unless the network mixes slowly
_MIXING_TIMES = 4  # an instability shows within a few, and one is about the diameter squared
_JOININGS = 150  # of a run on changing links, which buy trials of about a fifth as many
_FEWEST_JOININGS = 25  # less would buy no trial that tells, so nothing more is spent
_MOST_MOVING_SECONDS = 100  # of such a run

# Prices, in seconds.
_FRAME = 20e-6  # an agent's exchange, with the protocol's own arithmetic
_DELIVERY = {Pacing.SYNC: 2.5e-6, Pacing.ASYNC: 8e-6}  # of a frame by one link
_OBJECT_DELIVERY = 25e-6  # more, to unpack an object and to do what its protocol does with it
_NUMBER_SENT = 14e-9
_NUMBER_DELIVERED = 2e-9
_ARRAY_EXCHANGE = {Pacing.SYNC: 50e-6, Pacing.ASYNC: 100e-6}  # of all agents, on the arrays engine
_ARRAY_LINK = 0.1e-6
_ARRAY_AGENT = 150e-6  # to join one agent's rows and starts to the others', once a run
_ARRAY_SHARE = 0.2  # of the price of numbers that travel in frames
_ARRAY_NUMBER = 8e-9  # of a gradient, to scale it and to step by it
_ARRAY_FEATURE = 1e-9  # for each trial, where all agents' gradients are one product
_FLOODING = 3  # plain frames that cost as much as one with news of the map
_LAUNCH_FRAMES = 20  # frames that cost as much as making an agent and its links
_LINEAR_CALL = 14e-6
_STACKING = 30e-6  # for each gradient of a run of trials
_ARRAY_STACKING = 15e-6  # the same on the arrays engine, where no agent's own code runs between
_LINEAR_ROW = 17e-9
_FEATURE_READ = 1e-9
_FEATURE_STACKED = 0.5e-9  # for each trial of a stack, once the feature has been read
_FEATURE_PACKED = 2e-9  # once, for the product of two matrices that a stack takes
_SPARSE_FEATURE = 7e-9
_MLP_CALL = 160e-6
_MLP_WEIGHT = 6e-9
_MLP_WEIGHT_AND_ROW = 0.16e-9
# What users' code costs is unknown. A high guess keeps trials within their share of the run.
_FUNCTION_CALL = 50e-6
_FUNCTION_FEATURE = 3e-9
_MODULE_CALL = 0.5e-3
_MODULE_FEATURE = 0.15e-6  # as in a small convolutional network


def gradient_seconds(loss: Loss, rows: int, points: int = 1) -> float:
    """The price of the gradient over so many rows, at so many points."""
    features = rows * loss.features.size / len(loss)
    if isinstance(loss, Linear):
        stacked = _FEATURE_STACKED if loss.dense else _SPARSE_FEATURE
        each = rows * _LINEAR_ROW + features * stacked
        reading = _FEATURE_READ + _FEATURE_PACKED * (points > 1)
        return float(_LINEAR_CALL + features * reading + points * each)
    if isinstance(loss, Mlp):
        return points * (_MLP_CALL + loss.dimension * (_MLP_WEIGHT + rows * _MLP_WEIGHT_AND_ROW))
    if isinstance(loss, AgentFunction):
        return points * rows * _FUNCTION_CALL
    if isinstance(loss, RowFunction):
        return float(points * (_FUNCTION_CALL + features * _FUNCTION_FEATURE))
    return float(points * (_MODULE_CALL + features * _MODULE_FEATURE))


class Costs:
    """The prices of running the draft's protocol on one network."""

    def __init__(self, draft: Draft, network: Network, objectives: Sequence[Objective]) -> None:
        self._draft = draft
        self._network = network
        self._objectives = objectives
        agents, links = network.map.size, len(network.models)
        delivery = _DELIVERY[draft.pacing] + draft.rehearsal.objects * _OBJECT_DELIVERY
        self._frames = agents * _FRAME + links * delivery
        self._array_exchange = _ARRAY_EXCHANGE[draft.pacing] + links * _ARRAY_LINK
        numbers = draft.rehearsal.size / 8
        delivered = _NUMBER_DELIVERED + draft.rehearsal.objects * _NUMBER_SENT
        self._numbers = numbers * (agents * _NUMBER_SENT + links * delivered)

    @cached_property
    def run(self) -> float:
        """Of the run itself, on sim, up to the iterations that are enough."""
        iterations = min(self._draft.expected_iterations, self.enough_iterations)
        return self._discovery + iterations * self._run_iteration

    @property
    def enough_iterations(self) -> int:
        """So many show all that a trial can show."""
        network = self._network
        models = (
            network.models.values() if len(network.distinct_models) > 1 else network.distinct_models
        )
        losses = [model.failure(self._draft.rehearsal.size) for model in models]
        mixing_time = most_hops(network.map) ** 2 / (1 - fmean(losses or [0]))
        enough = max(_ENOUGH_ITERATIONS, int(_MIXING_TIMES * mixing_time))
        affordable = int(_MOST_MOVING_SECONDS / self._run_iteration)
        if affordable < _FEWEST_JOININGS * self.joining:
            return enough
        return max(enough, min(_JOININGS * self.joining, affordable))

    @property
    def circling(self) -> int:
        """The iterations in which an instability round a one-way cycle shows, or 0 with none."""
        edges = self._network.map
        return 0 if edges.two_way else _MIXING_TIMES * most_hops(edges) ** 2

    @cached_property
    def joining(self) -> int:
        """The iterations in which changing links join all the agents, or 0 if they always do."""
        pace = self._draft.timing.pace
        return -(-typical_stretch(self._network).joining_time * pace.iterations // pace.period)

    @property
    def _discovery(self) -> float:
        """Of finding the map over links that lose nothing."""
        if self._draft.discovery.depth != "map":
            return 0
        return most_hops(self._network.map) * self._frames * _FLOODING

    def launch(self, *, on_arrays: bool) -> float:
        """Of setting up the agents of one run of trials."""
        if on_arrays:
            return _LAUNCH_FRAMES * self._array_exchange + len(self._objectives) * _ARRAY_AGENT
        return _LAUNCH_FRAMES * self._frames

    def on_sim(self, trials: int) -> float:
        """Of one iteration of a run in which so many trials are stacked."""
        exchange = self._frames + trials * self._numbers
        return self._iteration(exchange, self._gradients(trials, _STACKING))

    def on_arrays(self, trials: int) -> float:
        """The same, with no drivers."""
        exchange = self._array_exchange + trials * _ARRAY_SHARE * self._numbers
        if self._batched_features is None:
            products = self._gradients(trials, _ARRAY_STACKING)
        else:
            products = trials * self._batched_features * _ARRAY_FEATURE
        numbers = len(self._objectives) * trials * len(self._objectives[0].x0)
        return self._iteration(exchange, products + numbers * _ARRAY_NUMBER)

    @cached_property
    def _run_iteration(self) -> float:
        """Of the run itself, on sim."""
        return self._iteration(self._frames + self._numbers, self._gradients(1, 0))

    @cached_property
    def _batched_features(self) -> int | None:
        """Those of all agents' gradients, if the arrays engine can take them in one product."""
        objectives, first = self._objectives, self._objectives[0].loss
        small = fmean(f.loss.features.size for f in objectives) <= MOST_BATCHED
        alike = len({f.batch_rows < len(f.loss) for f in objectives}) == 1
        if not (isinstance(first, Linear) and first.dense and small and alike):
            return None
        return int(sum(f.batch_rows for f in objectives) * first.features.shape[1])

    def _gradients(self, trials: int, overhead: float) -> float:
        """Of one for each agent."""
        return sum(
            overhead + gradient_seconds(f.loss, f.batch_rows, trials) for f in self._objectives
        )

    def _iteration(self, exchange: float, gradient: float) -> float:
        rehearsal = self._draft.rehearsal
        period = rehearsal.exchanges * exchange + rehearsal.gradients * gradient
        return period / self._draft.timing.pace.iterations
