"""One look at one process: what its threads wait in, what it has open, and its terminal."""

import os
import re
import signal
import termios
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import Literal

import psutil

from unstick._platform.blocking.tcp import Socket, Tcp, held_by
from unstick._platform.processes import terminal_of
from unstick._platform.system import is_linux

MAX_THREADS = 128  # of one process, that are looked at
MAX_FILES = 1_024


class Wait(Enum):
    HIDDEN = auto()  # by the kernel, or because the process is another user's
    SLEEP = auto()
    READ = auto()  # of a terminal, a TCP socket or inotify: the kernel has one name for them all
    PIPE = auto()  # a read of a pipe or a local socket
    POLL = auto()  # on several files, which cannot be listed
    EPOLL = auto()  # on the files in `Look.polled`
    SOCKET = auto()  # accepting, connecting or sending
    LOCK = auto()  # on a file
    THREAD = auto()  # for another thread
    OTHER = auto()  # for a child or a signal


# Parts of the kernel function's name in `wchan`, which varies with the version and the compiler.
_WAITS = {
    "nanosleep": Wait.SLEEP,
    "wait_woken": Wait.READ,
    "tty_read": Wait.READ,
    "sk_wait_data": Wait.READ,
    "inotify_read": Wait.READ,
    "pipe_read": Wait.PIPE,
    "pipe_wait": Wait.PIPE,
    "unix_stream": Wait.PIPE,
    "epoll": Wait.EPOLL,
    "ep_poll": Wait.EPOLL,
    "poll": Wait.POLL,
    "select": Wait.POLL,
    "inet_": Wait.SOCKET,
    "sk_stream": Wait.SOCKET,
    "lock_inode": Wait.LOCK,
    "lock_file": Wait.LOCK,
    "flock": Wait.LOCK,
    "fcntl": Wait.LOCK,
    "futex": Wait.THREAD,
}
_POLLED = re.compile(r"^tfd:\s*(\d+) events:\s*([0-9a-f]+)", re.MULTILINE)
_EPOLLIN = 1

TerminalMode = Literal["lines", "secret", "keys"]  # secret: by lines, with the echo off


@dataclass(slots=True)
class Look:
    """What cannot be seen is left empty."""

    process: psutil.Process
    name: str
    arguments: list[str]
    waits: list[Wait] = field(default_factory=lambda: [Wait.HIDDEN])  # the main thread's first
    naps: int = 0  # rises whenever the thread that sleeps, or else the main one, wakes
    files: dict[int, str] = field(default_factory=dict)  # "/dev/pts/3", "pipe:[812]"
    polled: set[int] = field(default_factory=set)  # those that an epoll waits to read
    sockets: list[Socket] = field(default_factory=list)
    watches_files: bool = False

    @property
    def pid(self) -> int:
        return self.process.pid

    @property
    def terminals(self) -> set[int]:
        return {fd for fd, file in self.files.items() if file.startswith(("/dev/pts/", "/dev/tty"))}

    def was_stopped_for_terminal(self) -> bool:
        """It tried to use its terminal from the background, as it does under `timeout`."""
        status = _read(f"/proc/{self.pid}/stat").rpartition(")")[2].split()
        return status[:1] == ["T"] and int(status[49]) in (signal.SIGTTIN, signal.SIGTTOU)

    def has_timeout(self) -> bool | None:
        """Whether its main thread's epoll or futex ends by itself. Yama, as on Ubuntu, hides it."""
        call = _read(f"/proc/{self.pid}/syscall").split()
        return int(call[4], 16) & 0xFFFF_FFFF not in (0, 0xFFFF_FFFF) if len(call) > 4 else None

    def may_wait_in(self, *kinds: Wait) -> bool:
        return any(wait in kinds or wait is Wait.HIDDEN for wait in self.waits)

    def inodes(self) -> dict[int, str]:
        """Its open files on disk."""
        found = {}
        for fd, file in self.files.items():
            if file.startswith("/") and not file.startswith("/dev/pts/"):
                with suppress(OSError):
                    found[Path(f"/proc/{self.pid}/fd/{fd}").stat().st_ino] = file
        return found

    def terminal_mode(self) -> TerminalMode | None:
        """Opening a terminal to ask for its mode takes nothing from it and changes nothing."""
        with suppress(OSError, psutil.Error, termios.error):
            # Through its own descriptor if it has one, since a sandbox has its own /dev/pts.
            own = [fd for fd in self.terminals if self.files[fd] != "/dev/tty"]
            path = f"/proc/{self.pid}/fd/{min(own)}" if own else terminal_of(self.process)
            fd = os.open(path, os.O_RDONLY | os.O_NOCTTY | os.O_NONBLOCK)
            try:
                flags = termios.tcgetattr(fd)[3]
            finally:
                os.close(fd)
            if not flags & termios.ICANON:
                return "keys"
            return "lines" if flags & termios.ECHO else "secret"
        return None


def look_at(process: psutil.Process, tcp: Tcp) -> Look:
    """Raises `psutil.Error` if it has ended."""
    look = Look(process, process.name(), [])
    with suppress(psutil.AccessDenied):
        look.arguments = process.cmdline()
    if not is_linux():
        look.sockets = held_by(process)
        return look
    with suppress(OSError):  # a setuid program, such as sudo, hides all of this
        look.files = dict(_files(process.pid))
        _see_threads(look)
        _see_files(look, tcp)
    return look


def socket_inodes(pid: int) -> set[int]:
    """Of the sockets that it holds. Empty where they are hidden."""
    with suppress(OSError):
        return _inodes(file for _, file in _files(pid))
    return set()


def _inodes(files: Iterable[str]) -> set[int]:
    return {int(file[8:-1]) for file in files if file.startswith("socket:[")}


def _files(pid: int) -> Iterator[tuple[int, str]]:
    folder = os.open(f"/proc/{pid}/fd", os.O_RDONLY)
    try:
        for name in os.listdir(folder)[:MAX_FILES]:  # noqa: PTH208
            with suppress(FileNotFoundError):
                yield int(name), os.readlink(name, dir_fd=folder)
    finally:
        os.close(folder)


def _see_threads(look: Look) -> None:
    tasks = f"/proc/{look.pid}/task"
    threads = sorted(map(int, os.listdir(tasks)), key=lambda tid: tid != look.pid)  # noqa: PTH208
    look.waits = [_wait(_read(f"{tasks}/{tid}/wchan")) for tid in threads[:MAX_THREADS]]
    napper = threads[look.waits.index(Wait.SLEEP)] if Wait.SLEEP in look.waits else look.pid
    look.naps = int(_read(f"{tasks}/{napper}/schedstat").rpartition(" ")[2] or 0)
    if len(threads) > 1 and any(wait is not Wait.HIDDEN for wait in look.waits):
        # This kernel does tell, so a thread with no answer was running at that moment.
        look.waits = [Wait.OTHER if wait is Wait.HIDDEN else wait for wait in look.waits]


def _wait(wchan: str) -> Wait:
    if wchan in ("", "0"):
        return Wait.HIDDEN
    return next((wait for part, wait in _WAITS.items() if part in wchan), Wait.OTHER)


def _see_files(look: Look, tcp: Tcp) -> None:
    for fd, file in look.files.items():
        if file == "anon_inode:[eventpoll]":
            targets = _POLLED.findall(_read(f"/proc/{look.pid}/fdinfo/{fd}"))
            look.polled |= {int(each) for each, events in targets if int(events, 16) & _EPOLLIN}
        elif file == "anon_inode:inotify":
            look.watches_files |= "inotify wd:" in _read(f"/proc/{look.pid}/fdinfo/{fd}")
    if inodes := _inodes(look.files.values()):
        look.sockets = [each for each in tcp.around(look.pid) if each.inode in inodes]


def _read(path: str) -> str:
    """The start of a file in /proc. Quiet commands are read often, and `Path` costs four times."""
    try:
        fd = os.open(path, os.O_RDONLY)
    except OSError:
        return ""
    try:
        return os.read(fd, 1 << 14).decode(errors="replace")
    except OSError:
        return ""
    finally:
        os.close(fd)
