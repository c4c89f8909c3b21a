"""Faults: one class a kind, the registry of kinds, and the schedule that plays them.

To add a kind, subclass `Fault` in kinds.py and list it in `KINDS`, at the foot of that file.
Scenario files, pacing, events.csv, the plots and the chaos search all ask the class.
"""

from netemu.faults.base import Fault, Targets
from netemu.faults.kinds import KINDS
from netemu.faults.schedule import Schedule, active, change_times

__all__ = ["KINDS", "Fault", "Schedule", "Targets", "active", "change_times"]
