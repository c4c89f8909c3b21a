"""A PyTorch module as an objective. It needs the extra: pip install "netemu[torch]".

    netemu run --problem nodes/torch_objective.py:network --data digits --batch 32

netemu calls `network` once, under the run's seed, and trains the module with cross-entropy.
`netemu.load(RUN_DIR).module()` gives the trained module back.
"""

from torch import nn


def network():
    """A small convolutional network for the 8 × 8 images of `digits`."""
    return nn.Sequential(
        nn.Unflatten(1, (1, 8, 8)),
        nn.Conv2d(1, 8, kernel_size=3),
        nn.Tanh(),
        nn.Flatten(),
        nn.Linear(8 * 6 * 6, 10),
    )
