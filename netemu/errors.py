"""The errors that netemu raises on purpose, by whose mistake they are."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """The user asked for something that cannot run. The message is one line with the way out."""


class ProtocolError(RuntimeError):
    """A protocol misused its `Node`, or cannot work on the map that the agent found."""


class BadFrame(ValueError):
    """A peer sent something that is not a frame. It is counted and dropped."""


class Diverged(ArithmeticError):
    """An agent's numbers have left the range in which they mean anything."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """End a message about an unknown `word` with the nearest choice, or else with all of them."""
    known = list(choices)
    nearest = get_close_matches(word.lower(), known, n=1)
    return f"did you mean {nearest[0]}?" if nearest else f"choose from {', '.join(known)}"
