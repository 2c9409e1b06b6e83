"""Ask an OpenCode 2 server for what its stream leaves out, while that stream is open."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from unstick._adapters.interface import Emit, RuntimeFaultError
from unstick._core.model import events as e
from unstick._runtimes.opencode.calls import LONG_OUTPUT
from unstick._runtimes.opencode.client import Client, GoneError
from unstick._runtimes.opencode.polling.spending import totals_since
from unstick._runtimes.opencode.polling.survey import running_calls
from unstick._runtimes.opencode.schema import BySession, parse, understood
from unstick._runtimes.opencode.v2 import records, schema, shells
from unstick._runtimes.opencode.v2.routes import session_route

_log = logging.getLogger(__name__)

_LATEST_MESSAGES = 20
_POLL_EVERY = 1.0
_DETACHED_REST = 2.0  # more, while only commands that nobody waits for run: they may run all day
_POLL_PER_COMMAND = 0.1  # with many commands, each is polled less often


@dataclass(slots=True, eq=False)
class _Command:
    call: e.CallSeen
    spawned: bool = False
    shell: shells.Shell | None = None
    size: int = -1


class Follower:
    """Describes the old sessions that come back to life, and polls commands' output."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._directories: BySession[str] = BySession()
        self._undescribed: dict[str, e.SessionSeen | None] = {}  # with any totals held back
        self._commands: BySession[dict[str, _Command]] = BySession()
        self._wanted = asyncio.Event()

    def note(self, event: e.Event) -> None:
        match event:
            case e.SessionSeen(session, directory=str(directory)):
                self._directories[session] = directory
            case e.TurnStarted(session):
                self._describe_if_new(session)
            case e.CallSeen(session, call, detached=True):
                command = _Command(event, spawned=True)
                if self._commands.setdefault(session, {}).setdefault(call, command) is command:
                    self._describe_if_new(session)
                    self._wanted.set()
            case e.CallSeen(session, call, kind=e.CallKind.SHELL):
                self._commands.setdefault(session, {}).setdefault(call, _Command(event))
            case e.CallSeen(session, call, timer=e.Timer()):
                if (known := self._commands.get(session, {}).get(call)) and not known.spawned:
                    known.spawned = True
                    self._wanted.set()
            case e.CallEnded(session, call):
                self._commands.get(session, {}).pop(call, None)
            case e.TurnEnded(session) | e.SessionRemoved(session):
                commands = self._commands.pop(session, {})
                left = {call: each for call, each in commands.items() if each.call.detached}
                if left and isinstance(event, e.TurnEnded):
                    self._commands[session] = left

    def holds_back(self, event: e.Event) -> bool:
        """An old session's totals wait until it is known how much of them is its past."""
        if type(event) is not e.SessionSeen or not event.tokens or event.earlier:
            return False
        if is_held := event.session in self._undescribed:
            self._undescribed[event.session] = event
        return is_held

    def _describe_if_new(self, session: str) -> None:
        if session not in self._directories:
            self._undescribed.setdefault(session)
            self._wanted.set()

    def note_poll(self, replays: Mapping[str, Sequence[e.SessionEvent]]) -> None:
        for replay in replays.values():
            running = running_calls(replay)
            for event in replay:
                if not isinstance(event, e.CallSeen) or event.call in running:
                    self.note(event)

    async def shell_of(self, session: str, call: str) -> shells.Shell | None:
        """The call's shell, as the server lists it now."""
        calls = [command.call for command in self._commands.get(session, {}).values()]
        found = await shells.find_shells(self._client, self._directories.get(session, ""), calls)
        return next((shell for shell in found if shell.call.call == call), None)

    async def run(self, emit: Emit) -> None:
        while True:
            await self._wanted.wait()
            self._wanted.clear()
            try:
                with understood("a session or a command"):
                    await self._describe(emit)
                    await self._poll(emit)
            except RuntimeFaultError as error:  # the next poll reports it, if it lasts
                _log.debug("could not follow up: %s", error)
            if commands := self._spawned():
                await asyncio.sleep(max(_POLL_EVERY, len(commands) * _POLL_PER_COMMAND))
                if all(command.call.detached for command in commands):
                    with suppress(TimeoutError):
                        await asyncio.wait_for(self._wanted.wait(), _DETACHED_REST)
                self._wanted.set()

    def _spawned(self) -> list[_Command]:
        return [c for calls in self._commands.values() for c in calls.values() if c.spawned]

    async def _describe(self, emit: Emit) -> None:
        while self._undescribed:
            session = next(iter(self._undescribed))
            try:
                with suppress(GoneError):
                    emit(replace(await self._as_its_turn_began(session), earlier=True))
            finally:
                if totals := self._undescribed.pop(session):
                    emit(totals)

    async def _as_its_turn_began(self, session: str) -> e.SessionSeen:
        """A quick model may have answered already, and may do so between two requests."""
        clock, route = self._client.clock, session_route(session)
        after = await self._client.get(route)
        while True:
            before = after
            page = await self._client.get(f"{route}/message", {"limit": _LATEST_MESSAGES})
            if (after := await self._client.get(route)) == before:
                break
        info = parse(after, schema.Answer[schema.Session]).data
        stored = parse(page, schema.Answer[list[schema.Message]]).data
        spent = [records.spent_by(each, clock) for each in reversed(stored) if each.tokens]
        return totals_since(records.session_seen(session, info), clock.at(info.time.busy), spent)[0]

    async def _poll(self, emit: Emit) -> None:
        await self._find_shells()
        for command in self._spawned():
            if shell := command.shell:
                size = await shells.output_size(self._client, shell)
                if size > command.size:
                    events: list[e.Event] = [await shells.shell_seen(self._client, shell, size)]
                    if size > LONG_OUTPUT and command.size >= 0 and not shell.call.detached:
                        events.append(e.Progressed(shell.call.session))
                    command.size = size
                    for event in events if command in self._spawned() else ():
                        emit(event)

    async def _find_shells(self) -> None:
        by_directory: dict[str, list[_Command]] = defaultdict(list)
        for command in self._spawned():
            if directory := self._directories.get(command.call.session):
                by_directory[directory].append(command)
        for directory, commands in by_directory.items():
            if not all(command.shell for command in commands):
                calls = [command.call for command in commands]
                found = await shells.find_shells(self._client, directory, calls)
                for command in commands:
                    own = (shell for shell in found if shell.call is command.call)
                    command.shell = command.shell or next(own, None)
                    command.spawned = command.shell is not None  # otherwise it has ended
