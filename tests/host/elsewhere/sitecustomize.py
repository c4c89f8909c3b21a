"""Makes netemu see macOS or Windows, in every process that has this folder on PYTHONPATH.

NETEMU_TEST_PLATFORM is the `sys.platform` to show. Only netemu's own imports are changed, since its
libraries have their own builds for those systems. What they lack is hidden, and what only Windows
has is acted by its nearest relative here.
"""

import builtins
import fcntl
import os
import resource
import signal
import subprocess
import sys

PLATFORM = os.environ["NETEMU_TEST_PLATFORM"]
NEW_PROCESS_GROUP = 0x200


class Seen:
    """A module without the names that begin as one of `hidden` does, and with `others`."""

    def __init__(self, module, hidden="", **others):
        vars(self).update(others, _module=module, _hidden=tuple(hidden.split()))

    def __getattr__(self, name):
        if name.startswith(self._hidden):
            raise AttributeError(f"{PLATFORM} has no {name}")
        return getattr(self._module, name)


class WindowsPopen(subprocess.Popen):
    def __init__(self, command, creationflags=0, **options):
        assert not {"pass_fds", "start_new_session", "preexec_fn"} & set(options)
        super().__init__(command, start_new_session=creationflags == NEW_PROCESS_GROUP, **options)

    def terminate(self):
        self.kill()


def macos_getrlimit(limit):
    soft, hard = resource.getrlimit(limit)
    return soft, resource.RLIM_INFINITY if limit == resource.RLIMIT_NOFILE else hard


def macos_setrlimit(limit, values):
    soft, _ = values
    if soft == resource.RLIM_INFINITY:
        raise ValueError("current limit exceeds maximum limit")
    _, hard = resource.getrlimit(limit)
    resource.setrlimit(limit, (min(soft, hard), hard))


def windows_locking(descriptor, _mode, _size):
    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


LINUX_OS = "sched_ SCHED_ pidfd memfd eventfd pipe2 posix_fa O_PATH O_TMPFILE "
POSIX_OS = "fork killpg sysconf getuid geteuid getgid setsid chown fchmod WNOHANG nice pread uname"
POSIX_SIGNALS = "SIGHUP SIGALRM SIGKILL SIGCHLD SIGPIPE SIGUSR setitimer alarm pthread_ ITIMER"
MISSING = {"darwin": (), "win32": ("fcntl", "resource", "uvloop", "pwd", "grp", "termios")}
CHANGES = {
    "darwin": {
        "os": {"hidden": LINUX_OS},
        "ctypes": {"hidden": "CDLL"},
        "selectors": {"hidden": "Epoll"},
        "resource": {
            "hidden": "prlimit",
            "getrlimit": macos_getrlimit,
            "setrlimit": macos_setrlimit,
        },
    },
    "win32": {
        "os": {"hidden": LINUX_OS + POSIX_OS},
        "ctypes": {"hidden": "CDLL"},
        "selectors": {"hidden": "Epoll Poll"},
        "socket": {"hidden": "AF_UNIX"},
        "signal": {
            "hidden": POSIX_SIGNALS,
            "SIGBREAK": signal.SIGQUIT,
            "CTRL_BREAK_EVENT": signal.SIGQUIT,
        },
        "subprocess": {"Popen": WindowsPopen, "CREATE_NEW_PROCESS_GROUP": NEW_PROCESS_GROUP},
    },
}[PLATFORM] | {"sys": {"platform": PLATFORM}}
real_import = builtins.__import__


def is_netemus(namespace):
    return str((namespace or {}).get("__name__")).partition(".")[0] == "netemu"


def import_as_elsewhere(name, globals=None, locals=None, fromlist=(), level=0):
    if not is_netemus(globals):
        return real_import(name, globals, locals, fromlist, level)
    if name in MISSING[PLATFORM]:
        raise ModuleNotFoundError(f"No module named {name!r}")
    if name == "msvcrt":
        return Seen(None, locking=windows_locking, LK_NBLCK=2)
    module = real_import(name, globals, locals, fromlist, level)
    return Seen(module, **CHANGES[name]) if name in CHANGES else module


def hide_linux_files(event, arguments):
    if event == "open" and str(arguments[0]).startswith(("/proc/", "/sys/")):
        frame = sys._getframe(1)
        while frame.f_globals["__name__"].startswith("pathlib"):
            frame = frame.f_back
        if is_netemus(frame.f_globals):
            raise FileNotFoundError(2, "No such file or directory", str(arguments[0]))


builtins.__import__ = import_as_elsewhere
sys.addaudithook(hide_linux_files)
