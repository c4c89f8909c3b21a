"""A problem's random choices. Each has its own stream, so that changing one leaves the others."""

from enum import Enum

import numpy as np


class Stream(Enum):
    """What is drawn. The values are part of the seed, so they never change."""

    ROWS = 0
    SPLIT = 1
    START = 2

    def rng(self, seed: int) -> np.random.Generator:
        """A fresh generator for this stream, in the run with this seed."""
        return np.random.default_rng([seed, int.from_bytes(b"problem"), self.value])
