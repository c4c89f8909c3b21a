"""An objective of your own: robust regression with Huber's loss.

    netemu run --problem nodes/huber_objective.py:huber --set problem.convex=true

netemu splits the data, draws the minibatches and adds `problem.l2`. `problem.convex` has it find
the optimum, so that it can report the distance to it.
"""

import numpy as np

DELTA = 1.0  # the loss is quadratic in residuals up to this size, and linear beyond


def huber(x, features, labels):
    """The mean loss of these rows, and its gradient."""
    residuals = features @ x - labels
    clipped = np.clip(residuals, -DELTA, DELTA)
    return np.mean(clipped * (residuals - clipped / 2)), features.T @ clipped / len(labels)
