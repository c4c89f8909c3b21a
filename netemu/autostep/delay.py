"""The step under a delay of many iterations, whose harm is too slow for a search to show.

Stale messages can feed an oscillation that takes tens of delays to show, and that grows about as
fast at any step above a far smaller, safe one. So those two get one long trial, and the search's
step stands unless its oscillation would leave the run further off than the safe step would.
"""

import math

from netemu.autostep.bundles import longest_delay
from netemu.autostep.judge import error_after, is_stable
from netemu.autostep.landscape import Landscape
from netemu.autostep.parts import Part
from netemu.autostep.trial import Bench
from netemu.plan.draft import Draft

DELAYS_TO_SHOW = 64  # in the second half of which the slowest one that was measured triples
_LEAST_DELAYS = 16  # in a shorter trial, it has not begun
_LONG_DELAY = 16  # iterations. The search's own trials last for enough of any shorter delay.
_SHARE_TRIED = 0.4  # of the part's time, which keeps choosing cheaper than running
_SAMPLES = 128  # enough to catch the oscillation's peaks


def step_for_delay(draft: Draft, part: Part, landscape: Landscape, step: float) -> float:
    """This step, or the safe one if the part has a long delay that this step would not bear."""
    delay = longest_delay(draft, part.network)
    lasting = part.share * draft.expected_iterations
    iterations = int(min(_SHARE_TRIED * lasting, DELAYS_TO_SHOW * delay))
    if delay < _LONG_DELAY or iterations < _LEAST_DELAYS * delay:
        return step
    # The delay margin: with gradients τ iterations old, descent needs step × curvature < π/(2τ).
    # A step that is near its limit with no delay makes that product about 1.
    safe_step = float(f"{step * math.pi / (2 * delay):.2g}")
    bench = Bench(draft, part.network, landscape, part.onset)
    bold, safe = bench.try_steps([step, safe_step], iterations, _SAMPLES)
    if is_stable(safe) and not error_after(bold, lasting) <= error_after(safe, lasting):
        return safe_step
    return step
