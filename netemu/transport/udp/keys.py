"""Each link's own secret key, which only the bundles of its two ends hold."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from netemu.driver import Bundle

KEY_BYTES = 32


@dataclass(frozen=True)
class LinkKeys:
    """One agent's keys, by the agent at the other end."""

    senders: Mapping[int, bytes] = field(repr=False)
    listeners: Mapping[int, bytes] = field(repr=False)


def make_link_keys(bundles: Sequence[Bundle]) -> list[LinkKeys]:
    """Fresh ones for each agent, in order."""
    incoming = [
        {link.sender: secrets.token_bytes(KEY_BYTES) for link in bundle.links} for bundle in bundles
    ]
    return [
        LinkKeys(incoming[me], {other: incoming[other][me] for other in bundle.listeners})
        for me, bundle in enumerate(bundles)
    ]
