"""The emulated network, without I/O: frames, what links do to them, and the fault schedule."""

from netemu.network.frame import HALT, NEVER, Frame
from netemu.network.link import InLink, Link
from netemu.network.model import LinkModel
from netemu.network.timeline import Health, Timeline

__all__ = ["HALT", "NEVER", "Frame", "Health", "InLink", "Link", "LinkModel", "Timeline"]
