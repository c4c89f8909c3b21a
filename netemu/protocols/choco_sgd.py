from collections.abc import AsyncIterator, Callable
from itertools import count

from netemu.agent import Node, protocol
from netemu.compressors import Message, expand, quantise, random_k, top_k
from netemu.errors import ProtocolError, suggest
from netemu.vectors import Vector

_USUAL_CONSENSUS_STEP = 0.4


@protocol(matrix="symmetric-W", local=True, varying=False)
async def choco_sgd(
    node: Node,
    compressor: str = "top-k",
    keep: float = 0.2,
    bits: int = 4,
    consensus_step: float | None = None,
) -> AsyncIterator[Vector]:
    """Descent with compressed gossip, biased by its step (Koloskova, Stich and Jaggi).

    x ← x − α g;  h ← h + Q(x − h), from h = 0;  x ← x + γ (W − I) h

    Only Q's output is sent. The less it keeps, the smaller `consensus_step` γ must be, so the
    default follows `keep`. One lost message would part the copies of h, so it needs sync pacing.
    """
    compressors: dict[str, Callable[[Vector], Message]] = {
        "top-k": lambda v: top_k(v, keep),
        "random-k": lambda v: random_k(v, keep, node.rng),
        "quantise": lambda v: quantise(v, bits),
    }
    if compressor not in compressors:
        raise ProtocolError(f"unknown compressor; {suggest(compressor, compressors)}")
    if consensus_step is None:
        consensus_step = min(_USUAL_CONSENSUS_STEP, 1 if compressor == "quantise" else keep)
    if not 0 < consensus_step <= 1:
        raise ProtocolError("keep and consensus_step must be above 0 and at most 1")
    x = node.x0
    h = mixed_h = 0 * x
    for k in count():
        x = x - node.step(k) * node.gradient(x)
        own = compressors[compressor]((x - h).astype(node.dtype))
        heard = await node.broadcast(own)
        changes = {j: expand(message) for j, message in (heard | {node.id: own}).items()}
        h = h + changes[node.id]
        mixed_h = mixed_h + sum(node.row[j] * change for j, change in changes.items())
        x = x + consensus_step * (mixed_h - h)
        yield x
