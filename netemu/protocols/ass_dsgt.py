from collections.abc import AsyncIterator
from itertools import count
from math import sqrt

import numpy as np

from netemu.agent import Node, protocol
from netemu.vectors import Vector

_LONE_MOMENTUM = 0.6  # with 0.75, x blows up on a cycle at heavy loss, whatever the step
_ROW_ERROR = 1e-12  # a balanced row's weights sum to 1 within this


@protocol(tolerates_loss=True, matrix="psd-W", separable=True, stacks=True, varying=False)
async def ass_dsgt(node: Node) -> AsyncIterator[Vector]:
    """SS-DSGT with accelerated gossip, for a symmetric W (Di et al.).

    u = x_k − η_k (s_k + Δ_k);  u' = x'_k − η_k (s'_k + Δ_k)
    x_{k+1} = W ((1+γ) u − γ u');  x'_{k+1} = u
    s_{k+1} = W ((1+γ) s_k − γ s'_k) + ζ_k Δ_k;  s'_{k+1} = s_k + ζ_k Δ_k

    The paper gives no γ; 1/(1 + √(1 − λ₂²)) satisfies its Lemma 4.2. ζ_k is 1 with chance 1 − √γ.
    Nor has it faults, under which γ can blow up at any step. An agent that has heard nobody is held
    back by no one, so it caps γ for x. One that is behind leaves out γ for an iteration, and
    still pays what it `owed`, which is γ s'_k, so that the trackers keep their sum.
    """
    gamma = 1 / (1 + sqrt(1 - (1 - node.spectral_gap) ** 2))
    # An agent that hears nobody gets its own message back, to within this.
    rounding = max(4 * float(np.finfo(node.dtype).eps), _ROW_ERROR)
    x = x_old = node.x0
    s = s_old = h = g = node.gradient(x)
    owed = gamma * s
    for k in count():
        momentum = gamma * (1 - node.behind)
        change = g - h
        u = x - node.step(k) * (s + change)
        u_old = x_old - node.step(k) * (s_old + change)
        ahead, s_ahead = (1 + momentum) * u - momentum * u_old, (1 + momentum) * s - owed
        x_old, s_old, owed = u, s, momentum * s
        x, s = await node.exchange(average=ahead, conserve=s_ahead)
        if gamma > _LONE_MOMENTUM:
            unmixed = np.abs(x - ahead) <= rounding * np.abs(ahead)
            x = x - unmixed * np.maximum(momentum - _LONE_MOMENTUM, 0) * (u - u_old)
        if node.shared_rng.random() < 1 - sqrt(gamma):
            s, s_old, owed, h = s + change, s_old + change, owed + gamma * change, g
        g = node.gradient(x)
        yield x
