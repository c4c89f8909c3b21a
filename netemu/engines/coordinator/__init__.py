"""The launcher's side of a run on real sockets. It starts and stops nodes, and steers no agent."""

from netemu.engines.coordinator.coordinator import Coordinator

__all__ = ["Coordinator"]
