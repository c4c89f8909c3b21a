"""An agent starts on a system that has no say in how it is scheduled."""

import errno
import os

from netemu.host.cores import shares_cores


def test_a_system_that_does_not_tell_its_scheduler_has_no_crowd(monkeypatch):
    def as_on_musl(_process):
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))

    monkeypatch.setattr(os, "sched_getscheduler", as_on_musl, raising=False)
    assert shares_cores() is False
