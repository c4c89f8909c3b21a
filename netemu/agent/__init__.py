"""One agent, without I/O: messages and the time go in, and one payload comes out of each step."""

from netemu.agent.agent import Agent
from netemu.agent.epoch import Epoch
from netemu.agent.neighbours import LinkTerms
from netemu.agent.node import Node
from netemu.agent.payload import Payload, check_payload, is_bounded
from netemu.agent.protocol import Protocol, protocol
from netemu.agent.setup import Discovery, Pacing, Setup
from netemu.agent.steps import Steps

__all__ = [
    "Agent",
    "Discovery",
    "Epoch",
    "LinkTerms",
    "Node",
    "Pacing",
    "Payload",
    "Protocol",
    "Setup",
    "Steps",
    "check_payload",
    "is_bounded",
    "protocol",
]
