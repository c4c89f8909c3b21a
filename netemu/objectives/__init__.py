"""Values and gradients: an `Objective` for each agent, and the `Problem` that they add up to."""

from netemu.objectives.curvature import Curvatures
from netemu.objectives.objective import Objective
from netemu.objectives.problem import Problem

# The built-in problems, as `netemu list` describes them. `problems/losses.py` builds each.
KINDS = {
    "average": "the mean of the agents' vectors",
    "least-squares": "linear regression",
    "logistic": "binary logistic regression, with an optional non-convex regulariser",
    "mlp": "a fully connected ReLU network with softmax cross-entropy",
}

__all__ = ["KINDS", "Curvatures", "Objective", "Problem"]
