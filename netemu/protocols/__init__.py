"""The built-in protocols, one a file. They have the same `Node` as a user's."""

from netemu.agent import Protocol
from netemu.protocols.ass_dsgt import ass_dsgt
from netemu.protocols.dgd import dgd
from netemu.protocols.dsgt import dsgt
from netemu.protocols.frozen import frozen
from netemu.protocols.frsd import frsd
from netemu.protocols.gossip import gossip
from netemu.protocols.mg_pull_sum_gt import mg_pull_sum_gt
from netemu.protocols.pull_diag import pull_diag
from netemu.protocols.pull_diag_gt import pull_diag_gt
from netemu.protocols.pull_sum import pull_sum
from netemu.protocols.pull_sum_gt import pull_sum_gt
from netemu.protocols.push_pull import push_pull
from netemu.protocols.ss_dsgt import ss_dsgt

PROTOCOLS: dict[str, Protocol] = {
    protocol.name: protocol
    for protocol in (
        *(gossip, pull_sum, pull_diag),
        *(pull_sum_gt, mg_pull_sum_gt, pull_diag_gt, frozen, frsd),
        *(dsgt, ss_dsgt, ass_dsgt),
        *(dgd, push_pull),
    )
}
ALIASES = {"frost": "pull-diag-gt"}
