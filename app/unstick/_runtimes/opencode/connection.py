"""The part of a connection that is the same in both dialects."""

import asyncio
import time
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

from unstick._adapters.interface import Connection, Emit, RefusedError, Scope, cannot
from unstick._core.model import events as e
from unstick._core.model.abilities import Runtime
from unstick._core.model.asks import Ask, Decision
from unstick._core.model.orders import (
    Cancel,
    Deliver,
    Message,
    Order,
    Prompt,
    SessionRef,
    StopCommand,
)
from unstick._platform.exit_status import ExitWatch
from unstick._runtimes.opencode.client import BrokenError, Client, GoneError
from unstick._runtimes.opencode.conversation import Drafts
from unstick._runtimes.opencode.finding.processes import LocalServer
from unstick._runtimes.opencode.finding.terminals import Terminals
from unstick._runtimes.opencode.manifest import MANIFEST
from unstick._runtimes.opencode.polling.reader import Reader
from unstick._runtimes.opencode.polling.sharing import Share
from unstick._runtimes.opencode.polling.survey import running_calls
from unstick._runtimes.opencode.schema import MalformedError, understood


class Translator(Protocol):
    def take(self, data: str, now: float) -> Sequence[e.Event]: ...

    def recall(self, session: str, directory: str, calls: Mapping[str, e.CallSeen]) -> None: ...


@dataclass(frozen=True, slots=True)
class Reached:
    """A server that has answered."""

    client: Client
    runtime: Runtime
    version: str
    local: LocalServer | None
    share: Share


class OpenCodeConnection(Connection):
    event_route: str

    def __init__(self, server: Reached, stream: Translator, reader: Reader[Any, Any]) -> None:
        self._client, self._local, self._share = server.client, server.local, server.share
        runtime, version = server.runtime, server.version
        pid = server.local.pid if server.local else None
        notice = MANIFEST.version_notice(runtime, version)
        self._server = e.ServerSeen(runtime, version, runtime.lacks, pid, notice)
        self._stream = stream
        self._reader = reader
        self._terminals = Terminals(server.local)
        self._running: set[str] = set()
        self._drafts = Drafts()

    async def listen(self, emit: Emit) -> None:
        translate = self._stream.take

        def pass_on(event: e.Event) -> None:
            self._note(event)
            emit(self._terminals.completed(event) if type(event) is e.SessionSeen else event)

        def take(data: str) -> None:
            try:
                events = translate(data, time.time())
            except MalformedError:
                events = (e.EventSkipped("malformed"), *self._puzzled())
            for event in events:
                self._drafts.note(event)
                (emit if type(event) is e.Progressed else pass_on)(event)

        helpers = [
            asyncio.create_task(self._terminals.watch(emit)),
            asyncio.create_task(self._follow_up(pass_on)),
        ]
        ending = ExitWatch(self._local.pid) if self._local else None
        try:
            await self._client.follow(self.event_route, lambda: emit(self._server), take)
        except BrokenError:
            if self._local and ending:
                farewell = await self._farewell(self._local, ending)
                for event in farewell or await self._interrupted(ending):
                    emit(event)
            raise
        finally:
            if ending:
                ending.close()
            self._share.release()
            for helper in helpers:
                helper.cancel()
            await asyncio.wait(helpers)

    def _puzzled(self) -> list[e.ServerSeen]:
        """The news, the first time, that a newer version is not understood."""
        before = self._server
        notice = MANIFEST.version_notice(before.runtime, before.version, puzzled=True)
        self._server = replace(before, notice=notice)
        return [] if self._server == before else [self._server]

    async def read(self, scope: Scope) -> e.Poll:
        await self._terminals.look()
        with understood("its sessions"):
            poll = await self._reader.read(scope)
        replays = {}
        for session, replay in poll.sessions.items():
            told = replays[session] = [
                self._terminals.completed(event) if type(event) is e.SessionSeen else event
                for event in replay
            ]
            turns = [event for event in replay if isinstance(event, e.TurnStarted | e.TurnEnded)]
            if turns and isinstance(turns[-1], e.TurnStarted):
                self._running.add(session)
            directory = told[0].directory if isinstance(told[0], e.SessionSeen) else None
            self._stream.recall(session, directory or "", running_calls(replay))
        return replace(poll, sessions=replays)

    async def perform(self, order: Order) -> bool:
        match order:
            case Deliver():
                try:
                    return await self._deliver(order.session, order.ask, order.decision)
                except GoneError:
                    return False
            case Cancel():
                await self._cancel(order.session, order.below, order.note)
            case Prompt(compact=True):
                await self._compact_and_prompt(order.session, order.text)
            case Prompt() | Message():
                await self._prompt(order.session, order.text)
            case StopCommand():
                await self._stop_command(order)
            case _:
                raise cannot(order)
        return True

    async def aclose(self) -> None:
        await self._client.aclose()

    def _note(self, event: e.Event) -> None:
        """See each event of the stream but `Progressed`, just before it is emitted."""
        if isinstance(event, e.TurnStarted):
            self._running.add(event.session)
            self._share.claim(event.session)
            self._terminals.look_soon()
        elif isinstance(event, e.TurnEnded | e.SessionRemoved):
            self._running.discard(event.session)

    def _draft(self, session: SessionRef, before: str | None) -> str | None:
        """What its model is writing; None unless a turn runs and the page is the newest."""
        return self._drafts.of(session.id) if session.id in self._running and not before else None

    async def _interrupted(self, ending: ExitWatch) -> Sequence[e.Event]:
        """If a person's signal has ended the server, the events that say so."""
        if not (why := await ending.interruption()):
            return ()
        ends = (e.TurnEnded(session, e.Outcome.INTERRUPTED, why) for session in self._running)
        return [*ends, e.ServerLeaving()]

    async def _follow_up(self, emit: Emit) -> None:
        """Ask for what the stream leaves out, for as long as it is open."""

    async def _stop_command(self, order: StopCommand) -> None:
        raise RefusedError("OpenCode 1 cannot stop this command by itself: cancel the turn")

    @abstractmethod
    async def _farewell(self, server: LocalServer, ending: ExitWatch) -> Sequence[e.Event]:
        """The stream has ended. If the server is exiting normally, the events that say so."""

    @abstractmethod
    async def _deliver(self, session: SessionRef, ask: Ask, decision: Decision) -> bool: ...

    @abstractmethod
    async def _cancel(
        self, session: SessionRef, below: Sequence[SessionRef], note: str
    ) -> None: ...

    @abstractmethod
    async def _prompt(self, session: SessionRef, text: str) -> None:
        """Start a turn or, in a running session, add to its model's next request."""

    @abstractmethod
    async def _compact_and_prompt(self, session: SessionRef, text: str) -> None: ...
