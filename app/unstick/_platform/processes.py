"""This user's processes on this machine: find agents, and tell whose a process is."""

import os
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from unstick._core.model.events import Process
from unstick._platform.containers import is_relayed
from unstick._platform.system import is_linux

_SETTLED_AFTER = 3  # scans; until then a new process may still exec into an agent
_REVISIT_EVERY = 30  # scans; a shell can exec an agent at any age
_FORKED_ONLY = 0x40  # PF_FORKNOEXEC, in linux/sched.h


@dataclass(frozen=True, slots=True)
class Candidate:
    """A running process of this user whose name a source asked for."""

    pid: int
    created: float
    name: str
    arguments: tuple[str, ...]  # the whole command line, program first


class Scanner:
    """Lists agent processes cheaply, by remembering which pids were something else.

    Those of a container that is a host are left out.
    """

    def __init__(
        self, names: Collection[str], keep: Callable[[Candidate], bool] = lambda _: True
    ) -> None:
        self._names, self._keep = tuple(names), keep
        self._looks: dict[int, int] = {}

    def scan(self) -> list[Candidate]:
        found = []
        self._looks = {pid: self._looks.get(pid, 0) + 1 for pid in psutil.pids()}
        for pid, looks in self._looks.items():
            if looks > _SETTLED_AFTER and (looks + pid) % _REVISIT_EVERY:
                continue
            with suppress(psutil.Error):
                process = psutil.Process(pid)
                name = process.name()
                is_named = name.lstrip(".").startswith(self._names)
                if is_named and is_ours(process) and not is_copy_of_parent(process):
                    arguments = tuple(process.cmdline())
                    candidate = Candidate(pid, process.create_time(), name, arguments)
                    if self._keep(candidate):
                        found.append(candidate)
                        self._looks[pid] = 0
        return [candidate for candidate in found if not is_relayed(candidate.pid)]


def is_ours(process: psutil.Process) -> bool:
    return process.uids().real == os.getuid() and process.status() != psutil.STATUS_ZOMBIE


def is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and is_ours(process)
    return False


def is_copy_of_parent(process: psutil.Process) -> bool:
    """Until it starts a program of its own, a child has its parent's name, files and sockets.

    Only Linux shows that. A daemon that has forked and left its parent is no copy.
    """
    with suppress(OSError, psutil.Error):
        if int(stat_of(process.pid)[6]) & _FORKED_ONLY:
            return psutil.Process(process.ppid()).name() == process.name()
    return False


def has_ended(pid: int) -> bool:
    """Whether one of our processes is over, even if its parent has not yet reaped it."""
    with suppress(psutil.Error):
        return not is_ours(psutil.Process(pid))
    return True


def descends_from(pid: int, ancestors: Collection[int]) -> bool:
    """Whether `pid` is one of `ancestors` or runs below one."""
    with suppress(psutil.Error):
        return pid in ancestors or any(p.pid in ancestors for p in psutil.Process(pid).parents())
    return False


def stat_of(pid: int) -> list[bytes]:
    """What Linux's /proc/PID/stat has after the name, from the state on. Raises `OSError`."""
    return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()


def terminal_of(process: psutil.Process) -> str:
    """The path of its controlling terminal, or "" if it has none."""
    # psutil 7 lists the terminal devices once, and so misses every terminal opened later.
    if not is_linux():
        with suppress(AttributeError):  # the list is private to psutil
            psutil._psposix.get_terminal_map.cache_clear()  # type: ignore[attr-defined]
        return process.terminal() or ""
    try:
        device = int(stat_of(process.pid)[4])
    except OSError:
        raise psutil.NoSuchProcess(process.pid) from None
    names = {136: "/dev/pts/{}", 4: "/dev/tty{}"}
    return names.get(os.major(device), "").format(os.minor(device))


def same_process(known: Process) -> psutil.Process | None:
    """The live process, unless it has ended or its pid now belongs to another."""
    with suppress(psutil.Error):
        process = psutil.Process(known.pid)
        if process.create_time() == known.created and is_ours(process):
            return process
    return None


def group_of(pid: int) -> int:
    """Its process group, which a shell makes for each job. Raises `OSError`."""
    return os.getpgid(pid)
