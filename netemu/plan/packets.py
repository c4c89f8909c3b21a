"""What packets mean for a plan: the settings that UDP needs, and the room that a slice has."""

from netemu.agent import Pacing, Protocol
from netemu.driver import Clock
from netemu.errors import InputError
from netemu.network.frame import SLICE_ENVELOPE
from netemu.network.packets import (
    DATAGRAM_OVERHEAD,
    DEFAULT_DATAGRAM,
    LONGEST_DATAGRAM,
    SHORTEST_DATAGRAM,
)
from netemu.plan.network import Network
from netemu.scenario.model import Scenario


def with_transport_defaults(scenario: Scenario) -> Scenario:
    """UDP brings the wall clock and an `mtu`. Raise InputError for what it cannot carry."""
    links = scenario.links
    if links.transport != "udp":
        return scenario
    obstacle = None
    if scenario.engine not in ("processes", "compose"):
        obstacle = "works on processes, containers and real hosts; use --engine processes"
    elif scenario.clock == Clock.VIRTUAL and "clock" in scenario.model_fields_set:
        obstacle = "may lose a frame, and the virtual clock needs every one; use --clock wall"
    elif links.recovery == "retransmit":
        obstacle = "has no way back to ask for a message again; leave out links.recovery"
    if obstacle:
        raise InputError(f'links.transport="udp" {obstacle}')
    links = links.model_copy(update={"mtu": links.usual().mtu or DEFAULT_DATAGRAM})
    return scenario.model_copy(update={"clock": Clock.WALL.value, "links": links})


def datagram_bytes(scenario: Scenario, network: Network, pacing: Pacing) -> int | None:
    """The size of a UDP packet, or None on ZeroMQ. One frame goes to all, so it fits every link."""
    if scenario.links.transport != "udp" or scenario.clock == Clock.VIRTUAL:  # as a step's trial is
        return None
    if pacing is Pacing.SYNC:
        raise InputError(
            'links.transport="udp" may lose a frame, and sync pacing waits for every one; use '
            "async pacing, a fixed graph and a protocol that tolerates loss, such as pull-sum-gt"
        )
    size = min((model.mtu for model in network.possible_models if model.mtu), default=None)
    if size and size < SHORTEST_DATAGRAM:
        raise InputError(f"over UDP an mtu is at least {SHORTEST_DATAGRAM} bytes, not {size}")
    return min(size or DEFAULT_DATAGRAM, LONGEST_DATAGRAM)


def slice_room(scenario: Scenario, network: Network, protocol: Protocol, pacing: Pacing) -> int:
    """The bytes of numbers that fit a packet, or 0 where every message must travel whole."""
    datagram = datagram_bytes(scenario, network, pacing)
    if not protocol.separable or pacing is Pacing.SYNC or scenario.links.recovery == "retransmit":
        return 0
    if datagram:
        return datagram - DATAGRAM_OVERHEAD
    lossy = [model.mtu for model in network.possible_models if model.mtu and model.loss]
    return max(min(lossy, default=0) - SLICE_ENVELOPE, 0)
