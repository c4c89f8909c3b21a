"""What runs and trials cost, and what the automatic step may spend.

Work is counted in frames, numbers and rows, and priced in the seconds that it takes on one core of
a modest machine. No clock is read, so the price is the same everywhere.
"""

from collections.abc import Sequence
from functools import cached_property
from statistics import fmean

from netemu.agent import Pacing
from netemu.autostep.moving import typical_stretch
from netemu.objectives import Objective
from netemu.objectives.custom import AgentFunction, RowFunction
from netemu.objectives.linear import Linear
from netemu.objectives.loss import Loss
from netemu.objectives.mlp import Mlp
from netemu.plan.draft import Draft
from netemu.plan.network import Network
from netemu.topology.hops import most_hops

_FREE_SECONDS = 1.6  # that may be spent on any run, however short
_SHARE_OF_RUN = 0.7  # that may be spent on a longer one
_ENOUGH_ITERATIONS = 2000  # more of a run buy no longer trials, unless the network mixes slowly
_MIXING_TIMES = 4  # an instability shows within a few, and one is about the diameter squared
_JOININGS = 150  # of a run on changing links, which buy trials of about a fifth as many
_FEWEST_JOININGS = 25  # less would buy no trial that tells, so nothing more is spent
_MOST_MOVING_SECONDS = 30  # of such a run

# Prices, in seconds.
_FRAME = 6e-6  # an agent's exchange, with the protocol's own arithmetic
_DELIVERY = {Pacing.SYNC: 0.8e-6, Pacing.ASYNC: 1.6e-6}  # of a frame by one link
_NUMBER_SENT = 4e-9
_NUMBER_DELIVERED = 0.6e-9
_ROW_FLOODED = 0.5e-6  # over one link, in discovery
_LAUNCH_FRAMES = 20  # frames that cost as much as making an agent and its links
_LINEAR_CALL = 4e-6
_STACKING = 6e-6  # for each gradient of a run of trials
_LINEAR_ROW = 5e-9
_FEATURE_READ = 0.3e-9
_FEATURE_STACKED = 0.1e-9  # for each trial of a stack, once the feature has been read
_SPARSE_FEATURE = 2e-9
_MLP_CALL = 80e-6
_MLP_WEIGHT = 3e-9
_MLP_WEIGHT_AND_ROW = 0.08e-9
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
        return float(_LINEAR_CALL + features * _FEATURE_READ + points * each)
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
        self._frames = agents * _FRAME + links * _DELIVERY[draft.pacing]
        numbers = draft.rehearsal.size / 8
        self._numbers = numbers * (agents * _NUMBER_SENT + links * _NUMBER_DELIVERED)

    def budget(self) -> float:
        """The seconds that all trials together may take."""
        iterations = min(self._draft.expected_iterations, self.enough_iterations)
        run = self._discovery + iterations * self._iteration(1, 0)
        return max(_FREE_SECONDS, _SHARE_OF_RUN * run)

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
        affordable = int(_MOST_MOVING_SECONDS / self._iteration(1, 0))
        if affordable < _FEWEST_JOININGS * self.joining:
            return enough
        return max(enough, min(_JOININGS * self.joining, affordable))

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
        found = self._network.map
        return most_hops(found) * self._frames + found.size * len(found.mix) * _ROW_FLOODED

    @property
    def launch(self) -> float:
        """Of setting up the agents of one run of trials."""
        return _LAUNCH_FRAMES * self._frames

    def iteration(self, trials: int) -> float:
        """Of one iteration of a run in which so many trials are stacked."""
        return self._iteration(trials, _STACKING)

    def _iteration(self, trials: int, overhead: float) -> float:
        rehearsal = self._draft.rehearsal
        exchange = self._frames + trials * self._numbers
        gradient = sum(
            overhead + gradient_seconds(f.loss, min(f.batch or len(f.loss), len(f.loss)), trials)
            for f in self._objectives
        )
        period = rehearsal.exchanges * exchange + rehearsal.gradients * gradient
        return period / self._draft.timing.pace.iterations
