"""The emulated network, without I/O: frames, what links do to them, and the fault schedule."""

from netemu.network.frame import FINISHED, HALTED, Frame
from netemu.network.link import InLink, Link
from netemu.network.model import LinkModel
from netemu.network.timeline import Health, Timeline

__all__ = ["FINISHED", "HALTED", "Frame", "Health", "InLink", "Link", "LinkModel", "Timeline"]
