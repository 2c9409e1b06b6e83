"""Which process started which, for the whole machine, at the cost of reading only new ones."""

import os
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

import psutil


class _Entry(NamedTuple):
    process: psutil.Process
    parent: int
    group: int
    command: str


class ProcessTable:
    """Refresh it every few seconds or make a new one: it cannot see that a pid was reused."""

    def __init__(self) -> None:
        self._entries: dict[int, _Entry] = {}
        self._children: dict[int, list[int]] = {}
        self._groups: dict[int, list[int]] = {}

    def refresh(self) -> None:
        pids = set(psutil.pids())
        if pids == self._entries.keys():
            return
        known, self._entries = self._entries, {}
        self._children, self._groups = defaultdict(list), defaultdict(list)
        for pid in sorted(pids):
            entry = known.get(pid)
            if entry is None or (entry.parent and entry.parent not in pids):
                entry = _read(pid)
            if entry:
                self._entries[pid] = entry
                self._children[entry.parent].append(pid)
                self._groups[entry.group].append(pid)

    def get(self, pid: int) -> psutil.Process | None:
        return self._entries[pid].process if pid in self._entries else None

    def pids(self) -> list[int]:
        return list(self._entries)

    def parent(self, pid: int) -> int:
        return self._entries[pid].parent

    def depth(self, pid: int) -> int:
        """How many ancestors it has."""
        above = set()
        while pid in self._entries and pid not in above:
            above.add(pid)
            pid = self._entries[pid].parent
        return len(above) - 1

    def command(self, pid: int) -> str:
        """As it was first seen. A brief process is gone before anyone else can ask."""
        return self._entries[pid].command

    def group(self, leader: int) -> list[int]:
        """The pids in its process group, which outlives it."""
        return self._groups.get(leader, [])

    def leaderless(self) -> dict[int, list[psutil.Process]]:
        """The process groups that have outlived their leaders, by the leader's pid."""
        left = (leader for leader in self._groups if leader and leader not in self._entries)
        return {leader: self.family(self._groups[leader]) for leader in left}

    def family(self, tops: Iterable[int]) -> list[psutil.Process]:
        """Those of `tops` that run, then all that is below them, nearest first."""
        pids = [pid for pid in dict.fromkeys(tops) if pid in self._entries]
        seen = set(pids)
        for pid in pids:
            below = [child for child in self._children.get(pid, ()) if child not in seen]
            seen.update(below)
            pids += below
        return [self._entries[pid].process for pid in pids]


def _command(process: psutil.Process) -> str:
    with suppress(psutil.Error):
        return " ".join(process.cmdline())[:500]
    return ""


def _read(pid: int) -> _Entry | None:
    with suppress(psutil.Error, OSError):
        process = psutil.Process(pid)
        return _Entry(process, process.ppid(), os.getpgid(pid), _command(process))
    return None
