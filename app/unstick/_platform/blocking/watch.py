"""Follow one command's processes over time: whether they get anywhere, and what blocks them."""

from collections import Counter, deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import psutil

from unstick._core.model.blocked import (
    Blocker,
    Lock,
    MaybeTimer,
    Network,
    Polling,
    Serving,
    Watching,
)
from unstick._core.model.events import Process
from unstick._core.model.size_caps import SAME_MOMENT
from unstick._core.spinners import is_redraw
from unstick._core.text import clip
from unstick._platform.blocking import verdict
from unstick._platform.blocking.look import Look, look_at
from unstick._platform.blocking.peers import PeerWatch
from unstick._platform.blocking.tcp import Tcp
from unstick._platform.blocking.traffic import PING, Traffic
from unstick._platform.cpu_time import cpu_seconds, nanoseconds_run
from unstick._platform.process_table import ProcessTable
from unstick._platform.system import is_linux

QUIET_FOR = 5.0  # seconds without activity before a blocker is named
RECHECK_EVERY = (
    5.0  # seconds between looks at a quiet tree that ticks; one that never runs needs none
)
MAX_LOOKED_AT = 64  # processes; a larger tree is measured, but gets no blocker

# Shares of a core that count as work. Below them are timers, spinners and garbage collection.
BUSY = 0.02
BUSY_RESIDENT = 0.08  # a server or watcher may keep checking its files for changes
BUSY_POLLING = 0.25  # each check of a polling loop starts a program
BULK = 64 * 1024  # bytes a second; fewer, if only read, are a look at a status or a setting
_METERED = ("curl", "wget")  # they draw a meter whether or not anything arrives
_WAKE_UP = 8  # bytes that an event loop writes to wake itself


class Sample(NamedTuple):
    processes: tuple[Process, ...]
    active: bool
    blocker: Blocker | None


@dataclass(slots=True)
class _Totals:
    """Of a tree. A process's figures include those of the children that it has waited for."""

    cpu: float = 0.0
    stored: int = 0  # bytes on their way to a disk
    read: int = 0  # bytes, from whatever
    written: int = 0
    writes: int = 0


class CommandWatch:
    def __init__(self, leader: int, agent: psutil.Process, now: float) -> None:
        self.leader, self._agent = leader, agent
        self.members: list[psutil.Process] = []
        self._sampled_at = self._active_at = now
        self._cpu: dict[int, float] = {}
        self._totals: _Totals | None = None
        self._runnable: set[int] = set()
        self._traffic, self._peer = Traffic(), PeerWatch(agent)
        self._output, self._drawn_at = "", 0.0
        self._pauses: deque[set[tuple[int, str, int]]] = deque(maxlen=6)  # `sleep`s, by sample
        self._repeated: dict[tuple[int, str], int] = {}  # the last pid of each such `sleep`
        self._paced = False
        self._naps: dict[int, int] = {}
        self._streaks: Counter[int] = Counter()  # looks running in which a process had woken
        self._woken: set[int] = set()
        self._seen: Blocker | None = None  # at the last look
        self._blocker: Blocker | None = None
        self._settled = False  # it is quiet, and another look would show the same
        self._ran: dict[int, int | None] = {}  # nanoseconds, by pid
        self._ran_then = self._ran  # at the last sample that was taken
        self.last: Sample | None = None

    def tree(self, table: ProcessTable) -> list[psutil.Process]:
        """Also what the command left behind, which is no longer below its own process."""
        known = (process.pid for process in self.members)
        return table.family([self.leader, *table.group(self.leader), *known])

    def sample(self, table: ProcessTable, tcp: Tcp, output: str, now: float) -> Sample:
        self.members = self.tree(table)
        ran, self._ran = self._ran, {each.pid: nanoseconds_run(each.pid) for each in self.members}
        wrote = self._hear(output, now)
        if self.last and self._settled and not wrote and ran.keys() == self._ran.keys():
            # What it waits for may change while it lies still.
            if not self._stirred() and not isinstance(self._blocker, Lock | Network):
                self._sampled_at = now
            if 0 <= now - self._sampled_at < self._patience():
                return self.last
        started = bool(ran and self._ran.keys() - ran.keys())
        self.last, self._ran_then = self._sample(table, tcp, now, started, wrote), self._ran
        return self.last

    def _stirred(self) -> bool:
        """Whether a thread may have run since the last sample that was taken."""
        return self._ran != self._ran_then or None in self._ran.values()

    def _patience(self) -> float:
        """A server, a watcher, a poll or a client ticks all its life, and that is no news."""
        used = sum((ns or 0) - (self._ran_then.get(pid) or 0) for pid, ns in self._ran.items())
        ticks = isinstance(self._blocker, Serving | Watching | Polling | MaybeTimer | Network)
        return 2 * RECHECK_EVERY if ticks and used / 1e9 < BUSY * RECHECK_EVERY else RECHECK_EVERY

    def _sample(
        self, table: ProcessTable, tcp: Tcp, now: float, started: bool, wrote: bool
    ) -> Sample:
        elapsed, before, was_runnable = (
            max(0.5, now - self._sampled_at),
            self._totals,
            self._runnable,
        )
        rows, totals = self._measure(table, elapsed)
        self._sampled_at, self._totals = now, totals
        self._note_pauses(table, rows)

        active = before is not None and self._worked(before, totals, elapsed, now)
        if self._paced:
            self._blocker, self._settled = Polling(), bool(self._pauses[-1])
        else:
            # On a starved machine a busy process gets little CPU, but it always wants more.
            active |= started or bool(self._runnable & was_runnable)
            if not active and not wrote:
                active = self._look(table, tcp)
                if before and not isinstance(self._seen, Serving | Watching):
                    active |= totals.cpu - before.cpu >= BUSY * elapsed
        if active or wrote:
            self._active_at, self._blocker = now, None
            self._woken.clear()
        quiet = now - self._active_at >= QUIET_FOR
        self._settled &= quiet and not self._traffic.may_trickle
        blocker = self._blocker
        if isinstance(blocker, Lock | Network):
            awaited = blocker.holder_pid if isinstance(blocker, Lock) else self._traffic.peer(table)
            served = self._peer.works(awaited, self.members, table, now)
            self._settled &= served is not None
            is_early = served is None and not (self.last and self.last.blocker)
            blocker = None if is_early else replace(blocker, served=bool(served))
        return Sample(rows, active, blocker if quiet else None)

    def _hear(self, output: str, now: float) -> bool:
        """Whether it wrote anything new."""
        before, self._output = self._output, output
        if output != before:
            self._drawn_at = now
        return output != before and not is_redraw(before, output)

    def _measure(self, table: ProcessTable, elapsed: float) -> tuple[tuple[Process, ...], _Totals]:
        rows, totals, earlier = [], _Totals(), self._cpu
        self._cpu, self._runnable = {}, set()
        for process in self.members:
            with suppress(psutil.Error), process.oneshot():
                pid, created = process.pid, process.create_time()
                used = self._cpu[pid] = cpu_seconds(process)
                totals.cpu += used
                if is_linux():  # macOS counts no bytes, and calls nearly every process running
                    if process.status() == psutil.STATUS_RUNNING:
                        self._runnable.add(pid)
                    _add_bytes(totals, process)
                is_new = created >= self._sampled_at - SAME_MOMENT
                percent = 100 * (used - earlier.get(pid, 0.0 if is_new else used)) / elapsed
                command = clip(" ".join(process.cmdline()) or process.name(), 500)
                memory = process.memory_info().rss
                rows.append(
                    Process(pid, created, table.parent(pid), command, round(percent, 1), memory)
                )
        return tuple(rows), totals

    def _note_pauses(self, table: ProcessTable, rows: Sequence[Process]) -> None:
        """A shell polls if it runs the same `sleep` again, and spends most of its time in it."""
        lines = {each.pid: table.command(each.pid) for each in self.members}
        lines |= {row.pid: row.command for row in rows if " " in row.command}
        sleeps = {(table.parent(pid), line, pid) for pid, line in lines.items() if _is_sleep(line)}
        self._pauses.append(sleeps)
        again = any(self._repeated.get((parent, line), pid) != pid for parent, line, pid in sleeps)
        moved_on = any((parent, line) not in self._repeated for parent, line, _ in sleeps)
        mostly = 2 * sum(map(bool, self._pauses)) >= len(self._pauses)
        self._paced = mostly and (again or (self._paced and not moved_on))
        if len(self._repeated) > 100:
            self._repeated.clear()
        self._repeated |= {(parent, line): pid for parent, line, pid in sleeps}

    def _worked(self, before: _Totals, totals: _Totals, elapsed: float, now: float) -> bool:
        written = totals.written - before.written
        read = 0 if self._paced else totals.read - before.read  # a check loads its program anew
        if max(read, written) >= BULK * elapsed:
            return True
        if (totals.cpu - before.cpu) / elapsed >= (BUSY_POLLING if self._paced else BUSY_RESIDENT):
            return True
        if now - self._drawn_at < RECHECK_EVERY:
            return False  # these bytes may be its output, even in a file, which speaks for itself
        if totals.stored > before.stored:
            return True
        ticks = written % _WAKE_UP == 0 and written <= _WAKE_UP * (totals.writes - before.writes)
        pings = written <= PING and self._traffic.has_pinged  # `_look` tells them from a trickle
        return written > 0 and not (ticks or pings or self._paced)

    def _look(self, table: ProcessTable, tcp: Tcp) -> bool:
        """Name the blocker if two looks running agree. True if there was network traffic."""
        looks = []
        for process in self.members[:MAX_LOOKED_AT]:
            with suppress(psutil.Error):
                if process.status() != psutil.STATUS_ZOMBIE:
                    looks.append(look_at(process, tcp))
        moved = self._traffic.note(looks, tcp)
        self._note_naps(looks)
        if not self._runnable:  # or what it waits in could not be seen just now
            scene = verdict.Scene(
                looks,
                parents={table.parent(look.pid) for look in looks},
                woken=self._woken,
                ticking={pid for pid, streak in self._streaks.items() if streak >= 2},
                output=self._output,
                agent=self._agent,
                tcp=tcp,
            )
            seen = verdict.blocker(scene) if looks and len(self.members) <= MAX_LOOKED_AT else None
            # A process that has woken once may prove to tick, and be something else.
            self._settled = seen == self._seen and 1 not in self._streaks.values()
            if seen == self._seen:
                self._blocker = seen
            self._seen = seen
        return moved

    def _note_naps(self, looks: Sequence[Look]) -> None:
        naps = {look.pid: look.naps for look in looks}
        woken = {pid for pid, count in naps.items() if self._naps.get(pid, count) != count}
        self._streaks = Counter({pid: self._streaks[pid] + 1 for pid in woken})
        self._naps = naps
        self._woken |= woken


def _add_bytes(totals: _Totals, process: psutil.Process) -> None:
    with suppress(psutil.AccessDenied, AttributeError):  # some kernels keep no count
        counts = process.io_counters()
        totals.stored += counts.write_bytes
        totals.read += counts.read_chars
        if process.name() not in _METERED:
            totals.written += counts.write_chars
            totals.writes += counts.write_count


def _is_sleep(command: str) -> bool:
    return command.partition(" ")[0].rpartition("/")[2] == "sleep"
