"""Faults by hand, in a run on the wall clock.

A live fault is a `[[faults]]` entry whose `at` is now, and to heal it is to give it an `until`. It
joins the schedule in the observer, in the drivers that it strikes, and in scenario.toml.

    client.py      what a user calls, from any process
    mailbox.py     how its requests reach the launcher
    server.py      the launcher's side: it checks a request, and hands on the new schedule
    injected.py    the entries, and what healing makes of them
    background.py  a run that goes on beside its caller
"""

from netemu.live.client import Client, connect

__all__ = ["Client", "connect"]
