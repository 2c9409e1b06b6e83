"""Look at local processes: whether each command works or is blocked, and each agent runs."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import psutil

from unstick._core.availability import commands
from unstick._core.model.blocked import Blocker, Lock
from unstick._core.model.events import ProcessesSampled
from unstick._core.model.facts import AgentSampled, StreamSampled
from unstick._core.model.size_caps import SAME_MOMENT
from unstick._core.model.state import Call, Server, Session
from unstick._platform import command_lines
from unstick._platform.blocking.tcp import Tcp
from unstick._platform.blocking.traffic import Streams
from unstick._platform.blocking.watch import CommandWatch
from unstick._platform.halts import AgentWatch
from unstick._platform.process_table import ProcessTable
from unstick._supervisor.context import Context

SAMPLE_EVERY = 1.5
SILENT_AFTER = 5.0  # without a token, before a model's connection is looked at
MAX_PROCESSES = 200  # shown for one command
_TOLD_LATE_BY = 30.0  # so much older than its call may a process be whose pid its agent gave

_Key = tuple[str, str]  # a session's id and its call's token


class ProcessSampler:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._table = ProcessTable()
        self._commands: dict[_Key, CommandWatch] = {}
        self._agents: dict[str, AgentWatch] = {}
        self._streams: dict[str, Streams] = {}  # by server, while a model of its is silent
        self._sampling = asyncio.Lock()

    async def sample(self) -> None:
        async with self._sampling:
            for _ in self._steps():
                await asyncio.sleep(0)  # thirty commands at once would hold up the window

    def _steps(self) -> Iterator[None]:
        self._sample_agents()
        state = self._context.state
        by_server: dict[str, list[tuple[Session, Call]]] = defaultdict(list)
        for session in state.sessions.values():
            if session.calls and session.server in self._agents:
                by_server[session.server] += [(session, call) for call in commands(session)]
        running = {(s.id, call.token) for calls in by_server.values() for s, call in calls}
        self._commands = {key: each for key, each in self._commands.items() if key in running}
        if not self._agents:
            self._table = ProcessTable()
            return
        self._table.refresh()
        tcp = Tcp()
        self._sample_streams(tcp)
        for server_id, calls in by_server.items():
            if (server := state.servers.get(server_id)) and server.in_contact:
                self._find_processes(self._agents[server_id].process, calls)
                for session, call in calls:
                    if self._sample_command(server, session, call, tcp):
                        yield

    def _sample_agents(self) -> None:
        before, self._agents = self._agents, {}
        for server in self._context.state.servers.values():
            # A server has a pid only if it is this user's process on this machine.
            pid = server.info.pid if server.info and not server.ended else None
            watch = before.get(server.id)
            known, halt = watch.halt if watch else None, None
            with suppress(psutil.Error):
                if pid:
                    watch = watch if watch and watch.process.pid == pid else AgentWatch(pid)
                    halt = watch.sample(self._context.now())
                    self._agents[server.id] = watch
            if halt != known:
                self._context.apply(AgentSampled(server.id, halt))

    def _sample_streams(self, tcp: Tcp) -> None:
        """A model may write what its agent does not report, as with a long patch in Codex."""
        state, now = self._context.state, self._context.now()
        silent: dict[str, dict[str, float]] = defaultdict(dict)  # for how long, by session
        wrote: dict[str, list[float]] = defaultdict(list)
        for session in state.sessions.values():
            if session.server in self._agents and (turn := session.last_turn):
                quiet = now - turn.progress_at
                if session.turn and not turn.blocking and quiet >= SILENT_AFTER:
                    silent[session.server][session.id] = quiet
                else:
                    wrote[session.server].append(turn.progress_at)
        self._streams = {server: self._streams.get(server) or Streams() for server in silent}
        for server, streams in self._streams.items():
            since = streams.sampled_at
            if now - since >= min(30.0, min(silent[server].values()) / 4):
                flowing = streams.count(self._agents[server].process.pid, tcp, now)
                if flowing > sum(at >= since - SILENT_AFTER for at in wrote[server]):
                    for session_id in silent[server]:  # it cannot be told whose it is
                        self._context.apply(StreamSampled(session_id))

    def _find_processes(self, agent: psutil.Process, calls: Sequence[tuple[Session, Call]]) -> None:
        """Start watching those calls whose process can be told, the surest first."""
        lost = {}
        for session, call in sorted(calls, key=lambda pair: pair[1].started):
            watch = self._commands.get(key := (session.id, call.token))
            if not watch or (call.pid and call.pid != watch.leader and self._table.get(call.pid)):
                self._commands.pop(key, None)
                lost[key] = call
        if not lost:
            return
        taken = {each.pid for watch in self._commands.values() for each in watch.tree(self._table)}
        below = [(each.pid, each) for each in self._table.family([agent.pid])[1:]]
        # After `server &` the shell has ended, but its call lasts while the output is held open.
        left = [(pid, each) for pid, group in self._table.leaderless().items() for each in group]
        for candidates, matches in (
            (below + left, None),
            (below, command_lines.runs),
            (below, command_lines.became),
            (left, command_lines.was_left_by),
        ):
            # `npm test` is also in the arguments of `npm test -- --watch`, so that one goes first.
            longest_first = sorted(lost.items(), key=lambda each: -len(each[1].summary))
            for key, call in longest_first if matches is command_lines.runs else [*lost.items()]:
                free = ((pid, each) for pid, each in candidates if each.pid not in taken)
                if leader := _leader(self._table, free, call, matches):
                    watch = self._commands[key] = CommandWatch(leader, agent, time.time())
                    taken |= {each.pid for each in watch.tree(self._table)}
                    del lost[key]

    def _sample_command(self, server: Server, session: Session, call: Call, tcp: Tcp) -> bool:
        """True if there was news."""
        if not (watch := self._commands.get((session.id, call.token))):
            return False
        before = watch.last
        sample = watch.sample(self._table, tcp, call.output, time.time())
        if not watch.members:  # it may have been something else that had the line in it
            del self._commands[session.id, call.token]
        if sample is before and call.processes:
            return False
        if session.id in self._context.state.sessions and call.id in session.calls:
            busiest = sorted(sample.processes[1:], key=lambda row: -row.cpu_percent)
            shown = (*sample.processes[:1], *busiest[: MAX_PROCESSES - 1])
            blocker = self._with_holder(sample.blocker)
            self._context.emit(
                server, ProcessesSampled(session.id, call.id, shown, sample.active, blocker)
            )
        return True

    def _with_holder(self, blocker: Blocker | None) -> Blocker | None:
        if isinstance(blocker, Lock):
            for (session, _), watch in self._commands.items():
                if any(process.pid == blocker.holder_pid for process in watch.members):
                    return replace(blocker, holder_session=session)
        return blocker


def _leader(
    table: ProcessTable,
    candidates: Iterable[tuple[int, psutil.Process]],
    call: Call,
    matches: Callable[[psutil.Process, str], bool] | None,
) -> int | None:
    """By its line if there is a way to match that, and otherwise by the pid that its agent gave."""
    if bool(call.pid) == bool(matches):
        return None
    fitting = []
    for pid, process in candidates:
        with suppress(psutil.Error):
            is_new = process.create_time() >= call.started - (
                SAME_MOMENT if matches else _TOLD_LATE_BY
            )
            if is_new and (matches(process, call.summary) if matches else pid == call.pid):
                unlike = -command_lines.likeness(process, call.summary)
                fitting.append((table.depth(process.pid), unlike, process.create_time(), pid))
    return min(fitting)[-1] if fitting else None  # the nearest, the most alike, the oldest
