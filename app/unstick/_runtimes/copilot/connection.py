"""Follow one session that a Copilot has open, and send orders to its extension."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

from unstick._adapters.interface import (
    Connection,
    Emit,
    RefusedError,
    RuntimeFaultError,
    Scope,
    cannot,
)
from unstick._adapters.reporting import asks as reported
from unstick._adapters.reporting import orders as wire
from unstick._adapters.reporting.ids import Ids
from unstick._adapters.reporting.reporter import Reporter
from unstick._adapters.reporting.reports import Session
from unstick._adapters.reporting.teller import Teller
from unstick._core.api.conversation import Conversation
from unstick._core.model import events as e
from unstick._core.model import orders
from unstick._core.model.abilities import Ability
from unstick._core.model.asks import Ask, Reply
from unstick._platform.process_trees import NotItsCommandError, command_tree, end_tree
from unstick._platform.processes import is_alive
from unstick._runtimes.copilot import asks, commands, extension, settings
from unstick._runtimes.copilot.conversation import read_page
from unstick._runtimes.copilot.held import Program, name_in
from unstick._runtimes.copilot.log import LOG, Log
from unstick._runtimes.copilot.manifest import COPILOT, MANIFEST, lacks_without_extension
from unstick._runtimes.copilot.story import Actor, State, Story

LOOK_EVERY = 1.0
_REVIEW_EVERY = 5.0  # the session's name and commands, and Copilot's settings
_LOG_LAGS = 0.3  # at most, as a rule, behind what the extension hears
_OUTPUT_TOLD = 2000
EXITED = "Copilot has closed this session"

Find = Callable[[], Reporter[Session] | None]


class CopilotConnection(Connection):
    def __init__(self, program: Program, folder: Path, find_extension: Find) -> None:
        self._program, self._folder, self._find_extension = program, folder, find_extension
        self._hold, self._config = program.hold(folder), folder.parents[1]
        self._log, self._story = self._fresh()
        self._teller: Teller[State] = Teller(self._asks_of, _ask_inputs)
        self._told: dict[str, State] = {}
        self._server: e.ServerSeen | None = None
        self._name, self._reviewed_at = "", -_REVIEW_EVERY
        self._without, self._streams = COPILOT.lacks[Ability.REPLY], True
        self._looking, self.stirred = asyncio.Lock(), asyncio.Event()
        self.texts: dict[str, str] = {}  # by agent: what its model wrote since the last look

    async def listen(self, emit: Emit) -> None:
        async with self._looking:
            self._teller = Teller(self._asks_of, _ask_inputs)
            self._teller.emit, self._told, self._server = emit, {}, None
        while is_alive(self._program.process) and self._hold.exists():
            lagging = self.stirred.is_set()
            self.stirred.clear()
            await self._look()
            with suppress(TimeoutError):
                await asyncio.wait_for(self.stirred.wait(), _LOG_LAGS if lagging else LOOK_EVERY)
        await self._look()
        if self._story.shut_down or not self._hold.exists():  # a killed one leaves its hold
            emit(e.SessionSeen(self._folder.name, closed=True if self._is_attended else None))
            emit(e.ServerLeaving())
        raise RuntimeFaultError(EXITED)

    async def read(self, scope: Scope) -> e.Poll:
        await self._look()
        return self._teller.poll(self._told.values())

    async def conversation(
        self, session: orders.SessionRef, before: str | None, limit: int
    ) -> Conversation | None:
        running = session.id in self._told and self._told[session.id].running
        return await asyncio.to_thread(
            read_page, self._folder, session.id, before, limit, running=running
        )

    async def perform(self, order: orders.Order) -> bool:
        await self._look()
        match order:
            case orders.Deliver():
                return await self._deliver(order)
            case orders.Cancel(session, below, note):
                state = self._told.get(session.id)
                to = state.parent if state else None
                if done := await self._send(
                    wire.Cancel(session.id, "", tuple(s.id for s in below))
                ):
                    await self._leave_note(to, session.id, note)
                return done
            case orders.Prompt(session, text) if not session.parent:
                return await self._send(wire.Prompt(session.id, text))
            case orders.Prompt(session, text) | orders.Message(session, text):
                if not await self._send(wire.Message(session.id, text)):
                    raise RefusedError("that subagent takes no message; tell its parent instead")
                return True
            case orders.StopCommand():
                return await self._stop(order)
        raise cannot(order)

    async def _send(self, order: wire.BaseOrder) -> bool:
        if not (reporter := self._find_extension()):
            raise RefusedError(self._without.reason, self._without.install)
        return (await reporter.order(order)).done

    async def _leave_note(self, parent: str | None, session: str, note: str) -> None:
        above = self._told.get(parent or "")
        if note and not above:
            await self._send(extension.Note(session, note))
        # A message would set a parent going again that was cancelled.
        elif note and above and above.turn and above.turn.outcome is e.Outcome.FINISHED:
            await self._send(extension.Aside(above.id, note))

    async def _deliver(self, order: orders.Deliver) -> bool:
        state, decision = self._told.get(order.ask.session), order.decision
        for pending in state.pending if state else ():
            if asks.ask_id(order.ask.session, pending) == order.ask.id:
                response = asks.response_to(pending, decision)
                declined = decision.reply is Reply.REJECT and "action" in response
                note = decision.message if declined else ""
                return await self._send(
                    extension.Respond(pending.id, bool(pending.request), response, note)
                )
        return False

    async def _stop(self, order: orders.StopCommand) -> bool:
        session, state = order.call.session.id, self._told.get(order.call.session.id)
        call = next((c for c in state.calls if c.id == order.call.id), None) if state else None
        if not call or call.ended:
            return False
        if not order.call.process:
            raise RefusedError("its process was not found below Copilot; cancel the turn instead")
        try:
            tree = command_tree(order.call.process, self._program.process.pid)
        except NotItsCommandError as error:
            raise RefusedError(str(error)) from error
        output = f"\nIts output ended:\n{call.output[-_OUTPUT_TOLD:]}" if call.output else ""
        await self._send(wire.Message(session, order.reason + output))  # first, to be in time
        await end_tree(tree)
        return True

    def _fresh(self) -> tuple[Log, Story]:
        directory = ""
        with suppress(psutil.Error):
            directory = self._program.process.cwd()
        return Log(self._folder / LOG), Story(self._folder.name, directory)

    async def _look(self) -> None:
        async with self._looking:
            now, reporter = time.time(), self._find_extension()
            live = dict(reporter.sessions) if reporter else {}
            own = live.get(self._folder.name)
            if self._log.has_news:
                await asyncio.to_thread(self._read_on)
            self._story.settle(now, busy=own.running if own else None)
            self._review()
            self._tell_server(reporter)
            self._tell(live)

    def _read_on(self) -> None:
        if self._log.was_rewritten:
            self._log, self._story = self._fresh()
        is_first = not self._story.last_at
        for line in self._log.read_on():
            self._story.take(line)
        with suppress(OSError):  # it has reopened the session, and written nothing yet
            if is_first and self._story.last_at < self._hold.stat().st_mtime - 1:
                self._story.break_off(e.Outcome.INTERRUPTED)

    def _review(self) -> None:
        if time.monotonic() - self._reviewed_at >= _REVIEW_EVERY:
            self._reviewed_at, self._name = time.monotonic(), name_in(self._folder)
            self._without = settings.why_no_extension(self._config, self._program.flags)
            self._streams = self._program.streams and settings.streams(self._config)
            commands.review(self._story, self._program)

    def _tell_server(self, reporter: Reporter[Session] | None) -> None:
        version, lacks = self._story.version, lacks_without_extension(self._without)
        if reporter:
            version, one_shot = reporter.head.version or version, self._program.one_shot
            lacks = extension.lacks(reporter.head, one_shot=one_shot, streams=self._streams)
        notice = MANIFEST.version_notice(COPILOT, version, puzzled=bool(self._log.unreadable))
        server = e.ServerSeen(COPILOT, version, lacks, self._program.process.pid, notice)
        if server != self._server:
            self._server = server
            self._teller.emit(server)

    def _tell(self, live: dict[str, Session]) -> None:
        before, self._told, seen = self._told, {}, bool(live) and self._streams
        for id, actor in self._story.actors.items():
            if self._is_current(actor) or (id in before and before[id].running):
                state = self._told[id] = extension.merged(actor, live.get(id), seen=seen)
                state.text = self.texts.pop(id, "")
        root = self._told[self._folder.name]
        root.title, root.attended = self._name or root.title, self._is_attended
        root.clients = [self._program.process.pid] if self._program.in_terminal else []
        self._teller.tell((before.get(id), state) for id, state in self._told.items())
        for state in self._told.values():
            state.text = ""

    @property
    def _is_attended(self) -> bool:
        return not self._program.one_shot

    def _is_current(self, actor: Actor) -> bool:
        """A subagent that ended before the latest turn is history."""
        turn, own = self._story.root.state.turn, actor.state.turn
        if actor is self._story.root or not (turn and own and own.ended):
            return True
        return own.ended >= turn.started

    def _asks_of(self, state: State) -> list[Ask]:
        dialogs = reported.asks_of(Ids(self._folder.name), state)
        return [*(asks.ask_of(state, pending) for pending in state.pending), *dialogs]


def _ask_inputs(state: State) -> object:
    return state.pending, state.asks, state.directory, state.running
