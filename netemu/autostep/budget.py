"""What the automatic step may spend, in the seconds of cost.py, and how the parts share it."""

from netemu.autostep.cost import Costs
from netemu.autostep.parts import Part

_FREE_SECONDS = 1.5  # that may be spent on any run, however short
_SHARE_OF_RUN = 0.6  # that may be spent on a longer one
_OVERDRAFT = 2  # times a grant, as far as that leaves choosing cheaper than a longer run
_RESERVE_SECONDS = 2.0  # on top of those, for a longer round where a step may go wrong late
_SETUP_SECONDS = 0.01  # of any part: its optimum, its curvatures and the judging of its trials
_LEAST_LEFT = 0.25  # of the budget, for the later parts, whatever the first ones had to spend


class Budget:
    """Each part in turn gets its share, by `claims`, of what the earlier ones have left."""

    def __init__(self, costs: Costs, claims: dict[Part, float]) -> None:
        self.left = 0.0  # of the present part's grant. It is overdrawn if no step is stable.
        self._reserve = 0.0
        self._overdraft = 1.0
        self._run = costs.run
        self._claims = dict(claims)
        self._ungranted = 1.0  # the share of the whole
        self._whole = _FREE_SECONDS  # at the present part's prices

    def grant(self, part: Part, discount: float) -> None:
        """Go on to this part, whose trials cost this share of their price on sim.

        A costly run's trials are as long on either engine, and so on arrays are over sooner.
        """
        unspent = max(self._ungranted + self.left / self._whole, _LEAST_LEFT)
        claims = sum(self._claims.values())
        share = unspent * self._claims.pop(part) / claims
        self._whole = self._allowed(1, discount)
        self._overdraft = self._allowed(_OVERDRAFT, discount) / self._whole
        self._ungranted = unspent - share
        self._reserve = share * _RESERVE_SECONDS
        self.left = share * self._whole - _SETUP_SECONDS

    @property
    def left_with_overdraft(self) -> float:
        """The most that may be spent."""
        return self._overdraft * self.left

    @property
    def reserve(self) -> float:
        """What a longer round may spend, at no cost to later parts. A debt may exceed it."""
        return self._reserve + min(self.left, 0)

    def _allowed(self, times: float, discount: float) -> float:
        return max(times * _FREE_SECONDS, _SHARE_OF_RUN * self._run * min(times * discount, 1))
