"""Carry out what `decide` finds due, but never on knowledge that may be stale."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import replace
from typing import Any

from unstick._core import extension, limits, notes, recovery
from unstick._core.commands import CancelSession, Command, Decide, MoveTimer, PromptSession
from unstick._core.decide import expiries
from unstick._core.events import CallKind
from unstick._core.memory import Reprieve, Then
from unstick._core.settle import settle
from unstick._core.state import Session
from unstick._runtimes.interface import RefusedError, RuntimeFaultError
from unstick._supervisor.actions import Actions
from unstick._supervisor.fleet import Fleet
from unstick._supervisor.hub import Hub
from unstick._supervisor.ledger import Ledger
from unstick._supervisor.replies import Replies

LONGEST_BACKOFF = 300.0


class Enforcer:
    def __init__(
        self, hub: Hub, fleet: Fleet, ledger: Ledger, actions: Actions, replies: Replies
    ) -> None:
        self._hub, self._fleet, self._ledger = hub, fleet, ledger
        self._actions, self._replies = actions, replies
        self._moving: set[tuple[str, str]] = set()

    def carry_out(self, command: Command) -> None:
        state = self._hub.state
        match command:
            case MoveTimer() if (command.session, command.call) not in self._moving:
                self._moving.add((command.session, command.call))
                self._hub.spawn("moving a timer", self._move(command))
            case Decide() if self._ledger.working:
                self._replies.decide(state.asks[command.ask], command.decision)
            case CancelSession() if self._ledger.working:
                self._start(state.sessions[command.session], self._cancel)
            case PromptSession() if self._ledger.working:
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
                session.acting -= 1
                session.failures = 0 if done else session.failures + 1
                backoff = min(LONGEST_BACKOFF, 2.0 ** min(session.failures, 10))
                session.not_before = self._hub.now() + backoff

        session.acting += 1
        self._hub.spawn("enforcing a deadline", attempt())

    async def _confirm(self, session: Session) -> list[Session]:
        """Read the session's tree afresh. Returns it, or nothing if it must be left alone."""
        state, link = self._hub.state, self._fleet.link_of(session)
        reading = await link.reconcile({each.id for each in state.tree(state.root(session))})
        if (
            state.sessions.get(session.id) is not session
            or link.server.missed
            or session.acting > 1
        ):
            return []
        for each in state.tree(session):
            calls = each.turn.calls.values() if each.turn else ()
            may_be_asking = any(call.kind is not CallKind.SUBAGENT for call in calls)
            if each.id in reading.unread or (may_be_asking and each.id in reading.asks_unread):
                raise RuntimeFaultError(reading.problem)
        tree = state.tree(state.root(session))
        settle(state, tree, self._hub.now())
        return tree

    async def _cancel(self, session: Session) -> None:
        state = self._hub.state
        tree = await self._confirm(session)
        now = self._hub.now()
        cancel = next((c for c in expiries(state, tree, now) if c.session == session.id), None)
        if cancel is None:
            return
        record = self._ledger.begin("cancel", "deadline", session, cancel.reason)
        if record.id is None:
            return
        try:
            result = await self._actions.cancel(session, cancel.reason, cancel.then)
        except Exception as error:
            self._ledger.finish(record, "failed", str(error))
            raise
        self._spare(cancel)
        if cancel.then is Then.FAIL:
            result += f"; gave up after attempt {session.memory.attempt} (retry.attempts)"
        self._ledger.finish(record, "done", result)

    def _spare(self, cancel: CancelSession) -> None:
        state, now = self._hub.state, self._hub.now()
        for above in filter(None, map(state.sessions.get, cancel.spare)):
            grace = limits.for_model(state.config.limits, above.model).grace
            extension.grant(state, (above,), Reprieve(now, now + grace, lifts_turn=False))
            if above.id == cancel.instead_of:
                above.memory = replace(above.memory, spared_at=now)

    async def _prompt(self, session: Session) -> None:
        state = self._hub.state
        stop = session.memory.stop if await self._confirm(session) else None
        if not stop or recovery.retry_at(state, session) is None:
            return
        attempt, attempts = session.memory.attempt + 1, state.config.retry.attempts
        record = self._ledger.begin(
            "retry", "deadline", session, f"attempt {attempt} of {attempts}: {stop.reason}"
        )
        if record.id is None:
            return
        session.memory = replace(session.memory, own_prompt_at=self._hub.now())
        self._ledger.remember(session)
        try:
            await self._actions.prompt(session, notes.go_on(stop.reason, attempt, attempts))
        except Exception as error:
            if isinstance(error, RefusedError):
                self._actions.set_stop(session, replace(stop, then=Then.FAIL))
            self._ledger.finish(record, "failed", str(error))
            raise
        self._ledger.finish(record, "done")

    async def _move(self, move: MoveTimer) -> None:
        try:
            await self._actions.move_timer(move)
        except RuntimeFaultError:
            await asyncio.sleep(1)  # the row goes on showing the timer as it really stands
        finally:
            self._moving.discard((move.session, move.call))
