"""The limits of control groups, in the files that Docker and Slurm leave for a process to read."""

import math
import os

import pytest

import netemu
from netemu import InputError
from netemu.host import cgroups
from netemu.threads import usable_cores

MIB = 2**20
V2 = "30 24 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate"
JOB = "system.slice/slurmstepd.scope/job_7"


def v1_mounts(top):
    return "\n".join(
        f"31 24 0:27 {top} /sys/fs/cgroup/{name} rw - cgroup cgroup rw,{name}"
        for name in ("memory", "pids", "cpu,cpuacct")
    )


def v2_files(group):
    return {
        f"{group}/memory.max": 200 * MIB,
        f"{group}/memory.current": 150 * MIB,
        f"{group}/memory.stat": f"anon 1\nactive_file {20 * MIB}\ninactive_file {30 * MIB}",
        f"{group}/pids.max": 40,
        f"{group}/pids.current": 3,
        f"{group}/cpu.max": "50000 100000",
    }


def v1_files(group):
    return {
        f"memory/{group}/memory.limit_in_bytes": 200 * MIB,
        f"memory/{group}/memory.usage_in_bytes": 150 * MIB,
        f"memory/{group}/memory.stat": f"inactive_file 0\ntotal_inactive_file {50 * MIB}",
        f"pids/{group}/pids.max": 40,
        f"pids/{group}/pids.current": 3,
        f"cpu,cpuacct/{group}/cpu.cfs_quota_us": 50_000,
        f"cpu,cpuacct/{group}/cpu.cfs_period_us": 100_000,
    }


def v1_groups(path):
    return f"4:memory:{path}\n3:pids:{path}\n2:cpu,cpuacct:{path}\n1:name=systemd:/\n0::/"


HOSTS = {
    "docker v2": ("0::/", V2, v2_files(".")),
    "docker v1": (v1_groups("/docker/a"), v1_mounts("/docker/a"), v1_files(".")),
    "slurm v2": (
        f"0::/{JOB}/step_0/user/task_0",
        V2,
        v2_files(JOB) | {f"{JOB}/step_0/memory.max": "max", f"{JOB}/step_0/cpu.max": "max 100000"},
    ),
    "slurm v1": (
        v1_groups("/slurm/uid_1/job_7/step_0"),
        v1_mounts("/"),
        v1_files("slurm/uid_1/job_7")
        | {"memory/memory.limit_in_bytes": 2**63 - 4096, "cpu,cpuacct/cpu.cfs_quota_us": -1},
    ),
}


@pytest.fixture
def host(tmp_path, monkeypatch):
    def write(groups, mounts, files):
        files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
        for name, text in {
            "proc/self/cgroup": groups,
            "proc/self/mountinfo": mounts,
            **files,
        }.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    monkeypatch.setattr(cgroups, "ROOT", tmp_path)
    return write


@pytest.mark.parametrize("name", HOSTS)
def test_the_tightest_limit_of_any_ancestor_counts_and_cached_files_do_not(host, name):
    host(*HOSTS[name])
    assert cgroups.memory_limit() == 200 * MIB
    assert cgroups.free_memory() == 100 * MIB
    assert cgroups.free_threads() == 37
    assert cgroups.cores() == 0.5
    assert usable_cores() == 1


def test_without_groups_nothing_is_limited(host):
    assert cgroups.free_memory() == cgroups.free_threads() == cgroups.cores() == math.inf
    assert usable_cores() == len(os.sched_getaffinity(0))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"topology": "ring:40"}, "40 processes need about 480 MiB, .* leaves 100 MiB"),
        ({"topology": "ring:20000", "engine": "sim"}, "20,000 agents need .* leaves 100 MiB"),
        ({"topology": "ring:20000", "engine": "arrays"}, "20,000 agents need"),
        ({"topology": "complete:250", "engine": "sim", "protocol": "dgd"}, "62,250 links need"),
        ({"topology": "complete:100", "engine": "sim", "loss": 0.1}, "9,900 links.* need"),
        ({"topology": "star:3500", "engine": "sim"}, "and their map, need .* --engine arrays"),
        ({"topology": "star:2200", "engine": "sim", "protocol": "frsd"}, "a row of A.k each, need"),
        ({"topology": "complete:900", "engine": "arrays"}, "809,100 links need"),
        ({"problem": "least-squares", "dimension": 10**6, "engine": "sim"}, "may use 200 MiB"),
    ],
)
def test_a_run_that_does_not_fit_the_groups_memory_is_refused(host, settings, message):
    host(*HOSTS["slurm v2"])
    with pytest.raises(InputError, match=message):
        netemu.run(**{"topology": "ring:3"} | settings)


def test_a_run_with_more_threads_than_the_group_allows_is_refused(host):
    host("0::/", V2, {"pids.max": 40, "pids.current": 3})
    with pytest.raises(InputError, match=r"needs 64 threads, .* leaves 37; .* --engine sim"):
        netemu.run(topology="ring:20")
