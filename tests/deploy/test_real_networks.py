"""Hosts in network namespaces, with iptables doing the harm and nothing injected.

NETEMU_FULL gives the lengths that docs/real-networks.md quotes, and `pytest -s` prints the figures.
"""

import time

import numpy as np
import pytest
import tomli_w

import netemu
from tests.deploy.namespaces import HUB, dropping
from tests.faults.bench import FULL
from tests.shell import ends, until

pytestmark = pytest.mark.deploy

RING = [(k, (k + 1) % 4) for k in range(4)]
ONE_WAY = [(k, (k + hop) % 8) for k in range(8) for hop in (1, 3)] + [(0, 2)]
# A generous window, so that a busy machine does not add delays of its own.
PROBLEM = {"problem": {"l2": 0.5}, "agents": {"window": "10ms"}}


class Site:
    """A scenario's agents, each on a host of its own. The observer, if any, is at the hub."""

    def __init__(self, namespaces, shell, edges):
        self.namespaces, self.shell, self.edges = namespaces, shell, edges
        self.addresses = namespaces.add(1 + max(map(max, edges)))
        self.agents = range(len(self.addresses))
        self.graph = shell.folder / "graph.edges"
        self.graph.write_text("".join(f"{sender} {receiver}\n" for sender, receiver in edges))

    def bundle(self, scenario, observed=True):
        folder = self.shell.folder
        hosts = {"agents": {str(k): f"{address}:7000" for k, address in enumerate(self.addresses)}}
        if observed:
            hosts["observer"] = f"{HUB}:7100"
        links = {"inject": False} | scenario.get("links", {})
        scenario = scenario | {"topology": {"graph": str(self.graph)}, "links": links}
        (folder / "hosts.toml").write_text(tomli_w.dumps(hosts))
        (folder / "s.toml").write_text(tomli_w.dumps(scenario))
        ends(self.shell.netemu("bundle", "s.toml", "--hosts=hosts.toml", "--out=bundles"))

    def lose_one_way(self, share):
        """Each host gets the observer's packets, some of its senders', and nothing else."""
        for receiver, address in enumerate(self.addresses):
            rules = [f"-s {HUB} -j ACCEPT"]
            for sender in self.senders(receiver):
                source = self.addresses[sender]
                rules += [dropping(source, share), f"-s {source} -j ACCEPT"]
            self.namespaces.filter(address, *rules, "-j DROP")

    def lose_both_ways(self, share):
        for address in self.addresses:
            self.namespaces.filter(address, dropping("10.77.0.0/25", share))

    def senders(self, agent):
        return [sender for sender, receiver in self.edges if receiver == agent]

    def node(self, agent):
        within = self.namespaces.hosts[self.addresses[agent]]
        return self.shell.netemu("node", f"bundles/agent-{agent}.bundle", within=within)

    def start(self):
        bundle = "bundles/observer.bundle"
        observer = self.shell.netemu("observe", bundle, "--out=run", within=self.namespaces.hub)
        return [observer, *map(self.node, self.agents)]

    def finish(self, processes):
        for process in processes:
            ends(process)
        return netemu.load(self.shell.folder / "run")

    def saved_x(self):
        return np.array([self.shell.x(f"agent-{agent}.npz")[0] for agent in self.agents])

    def emulated(self, **settings):
        return netemu.run(topology=self.graph, engine="sim", **PROBLEM | settings)


def over_udp(duration, loss=0.0):
    return PROBLEM | {"duration": duration, "links": {"transport": "udp", "loss": loss}}


def events(run, kind):
    return [event for event in run.event_rows if event["event"] == kind]


def test_eight_hosts_on_one_way_links_with_real_loss_do_as_the_emulation(namespaces, shell):
    site = Site(namespaces, shell, ONE_WAY)
    emulated = site.emulated(loss=0.3, target=1e-8, iterations=1000).summary
    site.bundle(over_udp("10s", loss=0.3) | {"target": 1e-8})
    site.lose_one_way(0.3)
    run = site.finish(site.start())
    needed = [summary["target"]["iterations"] for summary in (run.summary, emulated)]
    print("iterations to 1e-8, real and emulated:", needed, "distance:", run.summary["distance"])
    assert run.summary["distance"] < 1e-8
    assert needed[0] <= 1.5 * needed[1]
    links = {(int(link["sender"]), int(link["receiver"])): link for link in run.link_rows}
    for receiver, address in enumerate(site.addresses):
        _, *counted, against_a_link = namespaces.counters(address)
        for k, sender in enumerate(site.senders(receiver)):
            (dropped, dropped_bytes), (passed, passed_bytes) = counted[2 * k : 2 * k + 2]
            link, real_loss = links[sender, receiver], dropped / (dropped + passed)
            assert link["lost"] / link["sent"] == pytest.approx(real_loss, abs=0.01)
            assert link["bytes"] == pytest.approx(dropped_bytes + passed_bytes, rel=0.03)
        assert against_a_link[0] < 20  # the kernel's "port unreachable", once a node has left


def test_with_no_observer_hosts_start_in_any_order_and_stop_together(namespaces, shell):
    site = Site(namespaces, shell, ONE_WAY)
    site.bundle(over_udp("24s" if FULL else "16s", loss=0.3), observed=False)
    site.lose_one_way(0.3)
    nodes = [site.node(agent) for agent in (5, 2, 7, 0, 6, 1, 4)]
    until((shell.folder / "agent-5.npz").exists)
    nodes.append(site.node(3))
    for node in nodes:
        assert "its last map had 8 of the agents" in ends(node)
    saved_at = [path.stat().st_mtime for path in shell.folder.glob("agent-*.npz")]
    distance = np.linalg.norm(site.saved_x() - site.emulated(iterations=1500).x, axis=1).max()
    print("distance:", distance, "seconds between the ends:", np.ptp(saved_at))
    assert distance < 1e-8
    assert np.ptp(saved_at) < 3


def test_an_mlp_learns_mnist_through_real_packet_loss(namespaces, shell, shared):
    site = Site(namespaces, shell, RING)
    problem = {"kind": "mlp", "data": str(shared / "datasets/mnist"), "batch": 64}
    settings = {"problem": problem, "target": "90%", "stop_at_target": True}
    step = {"protocol": {"step": 0.05}}
    site.bundle(over_udp("120s", loss=0.1) | settings | step)
    site.lose_one_way(0.1)
    observer, *_ = site.start()
    summary = site.finish([observer]).summary
    loss = summary["messages_lost"] / summary["messages_sent"]
    print("target:", summary["target"], "loss:", loss)
    assert summary["test_accuracy"] >= 0.9
    assert loss == pytest.approx(0.1, abs=0.03)


def test_over_tcp_real_loss_costs_speed_and_the_map_does_not_flap(namespaces, shell):
    site = Site(namespaces, shell, RING)
    site.bundle(PROBLEM | {"duration": "120s", "target": 1e-6, "stop_at_target": not FULL})
    site.lose_both_ways(0.1)
    observer, *_ = site.start()
    summary = site.finish([observer]).summary
    print("target:", summary["target"], "epochs:", summary["epochs"])
    assert summary["distance"] < 1e-6
    assert summary["epochs"] <= 3


def test_over_tcp_heavy_loss_brings_the_advice_to_use_udp(namespaces, shell):
    site = Site(namespaces, shell, RING)
    site.bundle(PROBLEM | {"duration": "60s" if FULL else "8s"})
    processes = site.start()
    shell.await_rows(processes[0], 1)
    site.lose_both_ways(0.3)
    summary = site.finish(processes).summary
    print("epochs:", summary["epochs"], "distance:", summary["distance"], summary["advice"])
    assert 'set links.transport = "udp"' in summary["advice"]


@pytest.mark.parametrize("transport", ["udp", "zmq"] if FULL else ["udp"])
def test_a_host_that_is_cut_off_from_everyone_comes_back(namespaces, shell, transport):
    site, cut_for = Site(namespaces, shell, [*RING, (0, 2)]), 60 if FULL else 16
    site.bundle(PROBLEM | {"duration": f"{cut_for + 9}s", "links": {"transport": transport}})
    processes = site.start()
    shell.await_rows(processes[0])
    for address in site.addresses:
        is_cut = address == site.addresses[1]
        namespaces.filter(address, "-j DROP" if is_cut else f"-s {site.addresses[1]} -j DROP")
    time.sleep(cut_for)
    for address in site.addresses:
        namespaces.filter(address)
    run = site.finish(processes)
    print("distance:", run.summary["distance"], "epochs:", run.summary["epochs"])
    assert run.summary["distance"] < 1e-8
    assert run.summary["missing"] == run.summary["parts"] == run.summary["unknown"] == []
    assert [event["agents"] for event in events(run, "returned")] == ["1"]
    changes = " ".join(event["detail"] for event in events(run, "epoch"))
    assert "lost 1 → 2" in changes
    assert "gained 1 → 2" in changes


def test_a_real_partition_and_an_agent_out_of_reach_are_reported_as_they_are(namespaces, shell):
    site = Site(namespaces, shell, [*RING, (1, 0), (3, 2)])
    site.bundle(over_udp("8s"))
    zero, one, two, three = site.addresses
    namespaces.filter(zero, f"-s {three} -j DROP")
    processes = site.start()
    shell.await_rows(processes[0])
    namespaces.filter(two, f"-s {one} -j DROP")
    namespaces.filter(one, f"-s {HUB} -j DROP")
    run = site.finish(processes)
    summary = run.summary
    assert sorted(part["agents"] for part in summary["parts"]) == [["0", "1"], ["2", "3"]]
    assert (summary["verdict"], summary["missing"], summary["unknown"]) == ("converged", [], ["1"])
    assert np.allclose(*site.saved_x()[:2], rtol=0, atol=1e-8)
    assert "Nothing ever came over 3 → 0" in summary["advice"]
    (dead,) = (link for link in run.link_rows if (link["sender"], link["receiver"]) == ("3", "0"))
    assert dead["lost"] == dead["sent"] > 500
