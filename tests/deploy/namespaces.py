"""Hosts in network namespaces of their own, on a bridge with no route out, and their firewalls."""

import os
import secrets
import signal
import subprocess
from contextlib import suppress

from tests.deploy.tools import output

HUB = "10.77.0.254"  # the bridge's own address, for an observer


class Namespaces:
    """`hosts` has the command prefix that runs something at each address, and `hub` the HUB's."""

    def __init__(self):
        self._name = f"netemu-{secrets.token_hex(3)}"
        self._made = []
        self.hosts = {}
        self.hub = ("ip", "netns", "exec", self._name)

    def add(self, count):
        """Make so many hosts, and return their addresses."""
        self._make(self._name)
        _ip(self._name, "link add hub up type bridge", f"address add {HUB}/24 dev hub")
        for k in range(1, count + 1):
            address, space = f"10.77.0.{k}", f"{self._name}-{k}"
            self._make(space)
            peer = f"peer name eth0 netns {space}"
            _ip(self._name, f"link add port{k} up master hub type veth {peer}")
            _ip(space, f"address add {address}/24 dev eth0", "link set eth0 up")
            self.hosts[address] = ("ip", "netns", "exec", space)
        return list(self.hosts)

    def filter(self, address, *rules):
        """Replace the rules for the packets that reach this host."""
        table = "".join(f"-A INPUT {rule}\n" for rule in rules)
        command = (*self.hosts[address], "iptables-restore")
        subprocess.run(command, input=f"*filter\n{table}COMMIT\n", text=True, check=True)

    def counters(self, address):
        """The packets and bytes that each of the host's rules has matched, in order."""
        listing = output(*self.hosts[address], "iptables", "-nvxL", "INPUT").splitlines()[2:]
        return [tuple(map(int, line.split()[:2])) for line in listing]

    def close(self):
        for space in self._made:
            for pid in output("ip", "netns", "pids", space).split():
                with suppress(ProcessLookupError):
                    os.kill(int(pid), signal.SIGKILL)
            output("ip", "netns", "delete", space)

    def _make(self, space):
        output("ip", "netns", "add", space)
        self._made.append(space)
        _ip(space, "link set lo up")


def dropping(sender, share):
    return f"-s {sender} -m statistic --mode random --probability {share} -j DROP"


def _ip(space, *commands):
    for command in commands:
        output("ip", "-n", space, *command.split())
