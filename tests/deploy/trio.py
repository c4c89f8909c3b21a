"""Three agents on a one-way ring, ada → bob → cy → ada, bundled for real hosts."""

import tomli_w

from tests.deploy.tools import await_listener, free_ports
from tests.shell import ends, flags

NAMES = ("ada", "bob", "cy")


class Trio:
    """`hosts` is the hosts file. It starts on loopback, and a test may change it."""

    def __init__(self, shell):
        self.shell = shell
        observer, *agents = (f"127.0.0.1:{port}" for port in free_ports(4))
        places = {name: {"address": a} for name, a in zip(NAMES, agents, strict=True)}
        self.hosts = {"observer": observer, "agents": places}
        self.graph = shell.folder / "trio.edges"
        self.graph.write_text("ada bob\nbob cy\ncy ada\n")

    def bundling(self, *more, **settings):
        (self.shell.folder / "hosts.toml").write_text(tomli_w.dumps(self.hosts))
        given = flags(topology=self.graph, hosts="hosts.toml", out="bundles", **settings)
        return self.shell.netemu("bundle", *given, *more)

    def bundle(self, *more, **settings):
        return ends(self.bundling(*more, **settings))

    def node(self, name, *more, within=()):
        return self.shell.netemu("node", f"bundles/agent-{name}.bundle", *more, within=within)

    def await_node(self, name):
        place = self.hosts["agents"][name]
        await_listener(place["address"].replace("127.0.0.1", place.get("bind", "127.0.0.1")))

    def observer(self, *more, within=()):
        bundle = "bundles/observer.bundle"
        return self.shell.netemu("observe", bundle, "--out=run", *more, within=within)

    def run(self):
        """The summary of a run that everyone finishes."""
        for process in [self.observer(), *map(self.node, NAMES)]:
            ends(process)
        return self.shell.summary()
