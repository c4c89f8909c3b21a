"""What sort of schedule each number gets.

Large and moving networks are costly, so they must be rare, and yet no search should miss them by
bad luck. So the sorts are dealt from a shuffled deck, and each whole deck has every one.
"""

from enum import Enum, auto
from random import Random
from typing import NamedTuple


class Motion(Enum):
    """How a network changes all through a run, apart from its faults."""

    STILL = auto()
    RADIOS = auto()
    CHURN = auto()


class Card(NamedTuple):
    """One sort of schedule.

    agents: the sizes to draw from.
    least_iterations: that it runs even if it is at the optimum sooner, for what goes wrong late.
    tests_model: it also tests that the protocol keeps its model from one epoch to the next.
    ordinary: it gets no quick run, so that the automatic step and the observer are tested too.
    """

    agents: range = range(3, 7)
    motion: Motion = Motion.STILL
    least_iterations: int = 0
    tests_model: bool = False
    ordinary: bool = False


_LARGE, _MEDIUM = range(17, 31), range(7, 17)  # the decks have them in turn
_COPIES = {
    Card(): 27,
    Card(tests_model=True): 6,
    Card(ordinary=True): 3,
    Card(least_iterations=1200): 1,
    Card(agents=_LARGE): 1,
    Card(motion=Motion.RADIOS): 1,
    Card(motion=Motion.CHURN): 1,
}
DECK = sum(_COPIES.values())


def card_of(number: int) -> Card:
    """That of the schedule with this number."""
    deal, place = divmod(number, DECK)
    cards = [card for card, copies in _COPIES.items() for _ in range(copies)]
    Random(f"deck/{deal}").shuffle(cards)
    card = cards[place]
    if card.agents == _LARGE and deal % 2:
        return card._replace(agents=_MEDIUM)
    return card
