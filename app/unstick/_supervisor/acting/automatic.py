"""Carry out what `decide` finds due, but never on knowledge that may be stale."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from dataclasses import replace
from typing import Any

from unstick._adapters.interface import RefusedError, RuntimeFaultError
from unstick._core import model_messages
from unstick._core.commands import (
    CancelSession,
    Command,
    Decide,
    EndCommand,
    PassOn,
    PromptSession,
    TellModel,
    TimerMove,
)
from unstick._core.decide import due_prompt, expiries
from unstick._core.model import facts
from unstick._core.model.events import CallKind
from unstick._core.model.saved_session import AfterStop
from unstick._core.model.state import PendingAsk, Session
from unstick._core.quiet_commands import is_stuck
from unstick._core.update.pauses_and_attempts import settle
from unstick._store.journal import Record
from unstick._supervisor.acting.ask_delivery import AskDelivery
from unstick._supervisor.acting.send_and_confirm import Actions
from unstick._supervisor.context import Context
from unstick._supervisor.journal_writer import JournalWriter
from unstick._supervisor.servers.pool import ServerPool


class AutomaticActions:
    def __init__(
        self,
        context: Context,
        pool: ServerPool,
        writer: JournalWriter,
        actions: Actions,
        delivery: AskDelivery,
    ) -> None:
        self._context, self._pool, self._writer = context, pool, writer
        self._actions, self._delivery = actions, delivery
        self._moving: set[tuple[str, str]] = set()

    def carry_out(self, command: Command) -> None:
        state = self._context.state
        match command:
            case TimerMove() if (command.session, command.call) not in self._moving:
                self._moving.add((command.session, command.call))
                self._context.spawn("moving a timer", self._move(command))
            case Decide() if self._writer.working:
                self._delivery.decide(state.asks[command.ask], command.decision)
            case PassOn():
                self._context.spawn("handing back an ask", self._pass_on(state.asks[command.ask]))
            case CancelSession(actor="budget") if self._writer.working:
                self._start(state.sessions[command.session], lambda s: self._stop(s, command))
            case CancelSession() | EndCommand() if self._writer.working:
                self._start(state.sessions[command.session], self._cancel)
            case TellModel() if self._writer.working:
                self._start(state.sessions[command.session], lambda s: self._tell(s, command))
            case PromptSession() if self._writer.working:
                self._start(state.sessions[command.session], self._prompt)

    def _start(
        self, session: Session, work: Callable[[Session], Coroutine[Any, Any, None]]
    ) -> None:
        async def attempt() -> None:
            done = False
            try:
                with suppress(RuntimeFaultError):  # on record already, or on the server's row
                    await work(session)
                    done = True
            finally:
                self._context.apply(facts.ActionEnded(session.id, "done" if done else "failed"))

        self._context.apply(facts.ActionBegan(session.id))
        self._context.spawn("enforcing a deadline", attempt())

    async def _confirm(self, session: Session) -> list[Session]:
        """Read the session's tree afresh. Returns it, or nothing if it must be left alone."""
        state, contact = self._context.state, self._pool.contact_of(session)
        poll = await contact.poll({each.id for each in state.tree(state.root(session))})
        if (
            state.sessions.get(session.id) is not session
            or contact.server.missed
            or session.acting > 1
        ):
            return []
        for each in state.tree(session):
            calls = each.turn.calls.values() if each.turn else ()
            may_be_asking = any(call.kind is not CallKind.SUBAGENT for call in calls)
            if each.id in poll.unread or (may_be_asking and each.id in poll.asks_unread):
                raise RuntimeFaultError(poll.problem)
        tree = state.tree(state.root(session))
        settle(state, tree, self._context.now())
        return tree

    async def _cancel(self, session: Session) -> None:
        state = self._context.state
        tree = await self._confirm(session)
        now = self._context.now()
        cancel = next((c for c in expiries(state, tree, now) if c.session == session.id), None)
        if isinstance(cancel, EndCommand):
            await self._end_command(session, cancel)
        elif cancel:
            await self._stop(session, cancel)

    async def _end_command(self, session: Session, command: EndCommand) -> None:
        call = session.calls[command.call]
        advice = command.advice if is_stuck(call) else f"{command.advice} {model_messages.IF_SLOW}"
        text = model_messages.command_stopped(advice, by_person=False)
        record = self._writer.begin("stop_command", "deadline", session, command.reason)
        await self._on_record(
            record, lambda: self._actions.stop_command(session, call, text, wake=True)
        )
        self._context.apply(facts.CommandRanOut(session.id, call.label))

    async def _tell(self, session: Session, tell: TellModel) -> None:
        self._context.apply(facts.Advised(session.id, tell.matter))
        record = self._writer.begin("message", tell.actor, session, tell.advice)
        await self._on_record(record, lambda: self._actions.message(session, tell.advice))

    async def _on_record(self, record: Record, work: Callable[[], Awaitable[None]]) -> None:
        """Nothing automatic is done that could not be written down first."""
        if record.id is None:
            return
        try:
            await work()
        except Exception as error:
            self._writer.finish(record, "failed", str(error))
            raise
        self._writer.finish(record, "done")

    async def _stop(self, session: Session, cancel: CancelSession) -> None:
        record = self._writer.begin("cancel", cancel.actor, session, cancel.reason)
        if record.id is None:
            return
        try:
            result = await self._actions.cancel(
                session,
                cancel.reason,
                cancel.actor,
                cancel.then,
                advice=cancel.advice,
                settings=cancel.settings,
            )
        except Exception as error:
            self._writer.finish(record, "failed", str(error))
            raise
        for above in cancel.spare:
            self._context.apply(facts.Spared(above, instead=above == cancel.instead_of))
        if cancel.then is AfterStop.FAIL:
            result += f"; gave up after attempt {session.saved.attempt} (retry.attempts)"
        self._writer.finish(record, "done", result)

    async def _prompt(self, session: Session) -> None:
        state = self._context.state
        due = await self._confirm(session) and due_prompt(state, session, self._context.now())
        if not due:
            return
        stop, attempts = session.saved.stop, state.config.retry.attempts
        detail = f"attempt {due.attempt} of {attempts}: {due.reason}"
        text = model_messages.go_on(due.reason, stop.advice if stop else "", due.attempt, attempts)
        if due.after_reset:
            detail, text = due.reason, model_messages.after_reset()
        record = self._writer.begin("retry", "deadline", session, detail)
        if record.id is None:
            return
        try:
            await self._actions.prompt(session, text, own=True, after_reset=due.after_reset)
        except Exception as error:
            if stop and isinstance(error, RefusedError):
                self._actions.set_stop(session, replace(stop, then=AfterStop.FAIL))
            self._writer.finish(record, "failed", str(error))
            raise
        self._writer.finish(record, "done")

    async def _pass_on(self, pending: PendingAsk) -> None:
        if session := self._context.state.sessions.get(pending.ask.session):
            with suppress(RuntimeFaultError):  # the agent takes it back by itself in the end
                await self._actions.hand_back(session, pending)

    async def _move(self, move: TimerMove) -> None:
        try:
            await self._actions.move_timer(move)
        except RuntimeFaultError:
            await asyncio.sleep(1)  # the row goes on showing the timer as it really stands
        finally:
            self._moving.discard((move.session, move.call))
