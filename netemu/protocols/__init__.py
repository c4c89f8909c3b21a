"""The built-in protocols, one a file. They have the same `Node` as a user's."""

from netemu.agent import Protocol
from netemu.protocols.admm_tracking import admm_tracking
from netemu.protocols.ass_dsgt import ass_dsgt
from netemu.protocols.choco_sgd import choco_sgd
from netemu.protocols.dgd import dgd
from netemu.protocols.dsgt import dsgt
from netemu.protocols.extra import extra
from netemu.protocols.frozen import frozen
from netemu.protocols.frsd import frsd
from netemu.protocols.gossip import gossip
from netemu.protocols.gt_saga import gt_saga
from netemu.protocols.k_gt import k_gt
from netemu.protocols.mg_pull_diag_gt import mg_pull_diag_gt
from netemu.protocols.mg_pull_sum_gt import mg_pull_sum_gt
from netemu.protocols.nids import nids
from netemu.protocols.pull_diag import pull_diag
from netemu.protocols.pull_diag_gt import pull_diag_gt
from netemu.protocols.pull_sum import pull_sum
from netemu.protocols.pull_sum_gt import pull_sum_gt
from netemu.protocols.push_diging import push_diging
from netemu.protocols.push_pull import push_pull
from netemu.protocols.push_sum import push_sum
from netemu.protocols.sgp import sgp
from netemu.protocols.ss_dsgt import ss_dsgt

PROTOCOLS: dict[str, Protocol] = {
    protocol.name: protocol
    for protocol in (
        *(gossip, pull_sum, pull_diag, push_sum),
        *(pull_sum_gt, mg_pull_sum_gt, pull_diag_gt, mg_pull_diag_gt, frozen, frsd),
        *(dsgt, ss_dsgt, ass_dsgt, k_gt, gt_saga),
        *(dgd, push_pull, sgp, push_diging),
        *(admm_tracking, extra, nids, choco_sgd),
    )
}
ALIASES = {"frost": "pull-diag-gt", "exact-diffusion": "nids"}
VARIANCE_REDUCED = {"gt-saga"}
# The biased ones.
EXACT_IN_PLACE_OF = {
    "dgd": "pull-sum-gt",
    "gossip": "pull-sum",
    "sgp": "push-diging",
    "choco-sgd": "nids",
}
