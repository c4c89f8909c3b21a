from collections.abc import AsyncIterator

from netemu.agent import Node, protocol
from netemu.protocols.pull_sum import corrected_mean
from netemu.vectors import Vector


@protocol(tolerates_loss=True, averages=True, stacks=True, varying=False)
async def pull_diag(node: Node) -> AsyncIterator[Vector]:
    """The mean of the agents' vectors, corrected by the diagonal of A^k.

    As pull-sum, with n D_k in place of C_k. A small diagonal entry makes the error spike.
    """
    async for x in corrected_mean(node, lambda k: node.size * node.diagonal(k)):
        yield x
