"""A wall-clock run's launcher, with its real folder and mailbox, whose time moves by hand."""

import tomllib
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace

import numpy as np

from netemu.driver import Clock, make_driver
from netemu.live import connect
from netemu.live.server import LiveFaults
from netemu.prepare import make_plan
from netemu.recording.recorder import Recorder
from netemu.recording.resolved import write_scenario
from netemu.runfolder.folder import RunFolder
from netemu.scenario.load import load_scenario
from netemu.transport.revision import pack_revision, unpack_revision
from netemu.units import MILLISECOND
from tests.faults.bench import drive
from tests.quadratics import Quadratics

FOUR = Quadratics(4)
USUAL = {"topology": "complete:4", "problem": FOUR.problem, "step": 0.2, "clock": "wall"}
_NOTICE = 20  # milliseconds by which drivers hear of a fault before it is due


class Drivers:
    """Those of a plan, on the virtual clock whichever it names."""

    def __init__(self, plan):
        self.start = plan.timing.start
        timing = replace(plan.timing, clock=Clock.VIRTUAL)
        self.reports = []
        self.all = [
            make_driver(replace(bundle, timing=timing), self.reports.append)
            for bundle in plan.bundles
        ]
        self._frames = drive(self.all)

    def run_to(self, milliseconds):
        while min(driver.time for driver in self.all) < self.start + milliseconds * MILLISECOND:
            next(self._frames)

    def last_x(self):
        """At the end of the run, with NaN for a crashed agent."""
        for _ in self._frames:
            pass
        nothing = np.full(len(self.all[0].bundle.setup.objective.x0), np.nan).tobytes()
        return np.array([np.frombuffer(driver.sound_x() or nothing) for driver in self.all])


class Stage:
    def __init__(self, out, **settings):
        self.plan = make_plan(load_scenario(None, USUAL | settings))
        self.folder = RunFolder(out, "")
        self.file = out / "scenario.toml"
        write_scenario(self.plan, self.file)
        self.observer = Recorder(self.plan, self.folder, None, 0.0).observer
        self.live = LiveFaults(self.plan, self.folder)
        self.drivers = None
        self.revised = set()

    def with_drivers(self):
        self.drivers = Drivers(self.plan)
        return self

    def inject(self, milliseconds, kind, **keys):
        return self._at(milliseconds, lambda client: client.inject(kind, **keys))

    def heal(self, milliseconds, **keys):
        return self._at(milliseconds, lambda client: client.heal(**keys))

    def recorded(self):
        return tomllib.loads(self.file.read_text(encoding="utf-8"))

    def replay(self):
        return make_plan(load_scenario(self.file, {}))

    def _at(self, milliseconds, ask):
        if self.drivers:
            self.drivers.run_to(milliseconds - _NOTICE)
        with ThreadPoolExecutor(1) as pool:
            answer = pool.submit(ask, connect(self.folder.path))
            while not wait([answer], 0.002).done:
                self._pass_on(self.live.serve(milliseconds * MILLISECOND - 1))
        return answer.result()

    def _pass_on(self, revisions):
        self.revised |= set(revisions)
        for agent, revision in revisions.items() if self.drivers else ():
            driver = self.drivers.all[agent]
            driver.revise(unpack_revision(pack_revision(revision)).applied_to(driver.bundle))
