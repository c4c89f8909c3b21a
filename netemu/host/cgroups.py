"""The limits that Linux's control groups put on this process, as Docker and Slurm set them.

A group is bound by each of its ancestors too: Slurm limits the job, and runs a process in a group
several levels below. So every answer is the tightest over them all, in version 1 and version 2 of
the interface, and is infinite where there is no limit or no such thing as a group.
"""

import math
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

ROOT = Path("/")


def memory_limit() -> float:
    """In bytes."""
    return min(map(_memory_limit, _groups("memory")), default=math.inf)


def free_memory() -> float:
    """The bytes that can still be taken before the kernel kills something."""
    rooms = (_memory_limit(group) - _memory_held(group) for group in _groups("memory"))
    return max(min(rooms, default=math.inf), 0)


def free_threads() -> float:
    """How many more threads can start. A process counts as one."""
    rooms = (
        _limit(_read(group / "pids.max")) - int(_read(group / "pids.current") or 0)
        for group in _groups("pids")
    )
    return max(min(rooms, default=math.inf), 0)


def cores() -> float:
    """The quota of processor time, in cores. A cpuset shows in the process's affinity instead."""
    return min(map(_cores, _groups("cpu")), default=math.inf)


def _memory_limit(group: Path) -> float:
    """Version 1 also tells of the ancestors that a container cannot see."""
    inherited = _memory_counters(group).get("hierarchical_memory_limit", math.inf)
    return min(_limit(_read(group / "memory.max", group / "memory.limit_in_bytes")), inherited)


def _memory_held(group: Path) -> int:
    """Without the cache of files, which the kernel gives up before it kills."""
    used = int(_read(group / "memory.current", group / "memory.usage_in_bytes") or 0)
    counters = _memory_counters(group)
    for cache in ("active_file", "inactive_file"):
        used -= counters.get(f"total_{cache}", counters.get(cache, 0))
    return max(used, 0)


def _memory_counters(group: Path) -> dict[str, int]:
    lines = map(str.split, _read(group / "memory.stat").splitlines())
    return {name: int(value) for name, value in lines}


def _cores(group: Path) -> float:
    quota, _, period = _read(group / "cpu.max", group / "cpu.cfs_quota_us").partition(" ")
    return _limit(quota) / int(period or _read(group / "cpu.cfs_period_us") or 1)


def _limit(text: str) -> float:
    """No limit is written as "max" or as -1, or has no file."""
    return int(text) if text.isdecimal() else math.inf


def _groups(controller: str) -> Iterator[Path]:
    """The folders of this process's group and of its ancestors, as far up as they are mounted."""
    for line in _read(ROOT / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if controllers and controller not in controllers.split(","):
            continue
        group = PurePosixPath(path)
        for top, folder in _mounts(controller if controllers else None):
            for ancestor in (group, *group.parents):
                if ancestor.is_relative_to(top):
                    yield folder / ancestor.relative_to(top)


def _mounts(controller: str | None) -> Iterator[tuple[str, Path]]:
    """The topmost group and the folder of each mount: of version 1's controller, or version 2."""
    for line in _read(ROOT / "proc/self/mountinfo").splitlines():
        mount, _, file_system = line.partition(" - ")
        if not file_system.startswith("cgroup"):
            continue
        _, _, _, top, folder, *_ = mount.split()
        kind, *_, options = file_system.split()
        if controller in options.split(",") or (controller is None and kind == "cgroup2"):
            # The kernel escapes a backslash, which systemd's names of groups often have.
            yield top.replace(r"\134", "\\"), ROOT / folder.lstrip("/")


def _read(*paths: Path) -> str:
    """The text of the first that can be read, or none."""
    for path in paths:
        try:
            return path.read_text(encoding="utf-8", errors="surrogateescape").strip()
        except OSError:
            continue
    return ""
