"""Do one thing to a session and see it take effect. Each raises `RuntimeFaultError` otherwise."""

import asyncio
from collections.abc import Sequence

from unstick._adapters.interface import RefusedError, RuntimeFaultError
from unstick._core import model_messages
from unstick._core.commands import LimitMove, TimerMove
from unstick._core.diagnosis import is_under_way
from unstick._core.model import facts, orders
from unstick._core.model.abilities import Ability
from unstick._core.model.events import CallKind, Outcome
from unstick._core.model.orders import CallRef
from unstick._core.model.saved_session import AfterStop, Stop
from unstick._core.model.state import Call, PendingAsk, Session
from unstick._supervisor.context import Context, until
from unstick._supervisor.journal_writer import JournalWriter
from unstick._supervisor.servers.keep_connected import ref
from unstick._supervisor.servers.pool import ServerPool
from unstick._supervisor.wait_tracker import WaitTracker

END_TOLD_WITHIN = 5.0  # a runtime can refuse to move a timer before its stream tells of the end
WAKES_WITHIN = 3.0  # some agents start a turn by themselves when a background command is stopped


class Actions:
    def __init__(
        self, context: Context, pool: ServerPool, writer: JournalWriter, waits: WaitTracker
    ) -> None:
        self._context, self._pool, self._writer, self._waits = context, pool, writer, waits

    def set_stop(self, session: Session, stop: Stop) -> None:
        self._context.apply(facts.Stopping(session.id, stop))
        self._writer.save_session(session)

    async def cancel(
        self,
        session: Session,
        reason: str,
        actor: str,
        then: AfterStop = AfterStop.REST,
        *,
        resume: bool = False,
        advice: str = "",
        settings: tuple[str, ...] = (),
    ) -> str:
        """End the session's turn, if it has one, and its descendants'. Returns what was seen."""
        state, seen, last = self._context.state, "cancelled", session.last_turn
        stop = Stop(
            self._context.now(),
            reason,
            then,
            actor=actor,
            at_rest=not session.turn,
            advice=advice,
            settings=settings,
        )
        if session.turn or (last and last.resumes and not session.saved.stop):
            seen = await self._end_turn(session, stop, resume)
        elif is_under_way(state, state.tree(session), stop.at):
            self.set_stop(session, stop)  # which also calls off a retry
        # Those that started meanwhile, or that its own cancel did not reach.
        for each in reversed(state.tree(session)[:-1]):
            if each.turn:
                await self._end_turn(each, Stop(self._context.now(), reason, actor=actor), False)
        return seen

    async def _end_turn(self, session: Session, stop: Stop, resume: bool) -> str:
        state, contact, own = self._context.state, self._pool.contact_of(session), session.turn
        running = [(each, each.turn) for each in state.tree(session) if each.turn]
        below = tuple(ref(each) for each, _ in running if each is not session)
        note = model_messages.over_budget(stop.reason) if stop.actor == "budget" else ""
        if session.parent:
            note = model_messages.task_error(
                state, session, stop.reason, advice=stop.advice, resume=resume
            )
        order = orders.Cancel(ref(session), below, note)
        self.set_stop(session, stop)
        try:
            for server in (*session.also_on, session.server):
                await self._pool.contact_with(server).perform(order)
        except RefusedError:
            self._context.apply(facts.StopRefused(session.id))
            self._writer.save_session(session)
            raise
        if not await contact.effect(lambda: all(each.turn is not turn for each, turn in running)):
            raise RuntimeFaultError("the server accepted the cancel, but the session still runs")
        return "it finished just before" if own and own.outcome is Outcome.FINISHED else "cancelled"

    async def prompt(
        self,
        session: Session,
        text: str,
        *,
        own: bool = False,
        after_reset: bool = False,
        same_run: bool = False,
    ) -> None:
        """`own`: it is Unstick's retry, not a person's prompt."""
        contact, before = self._pool.contact_of(session), session.last_turn
        self._context.apply(facts.Prompting(session.id, own, after_reset, same_run))
        self._writer.save_session(session)
        self._writer.save_runs()
        full = bool(before and before.end and before.end.context_full)
        compact = full and bool(contact.server.info and contact.server.info.runtime.compacts)
        await contact.perform(orders.Prompt(ref(session), text, compact, own))
        if not await contact.effect(lambda: session.last_turn is not before):
            raise RefusedError("the server accepted the prompt, but no turn has started")

    async def message(self, session: Session, text: str) -> None:
        if not await self._pool.contact_of(session).perform(orders.Message(ref(session), text)):
            raise RefusedError("its turn ended just then; send the message again")

    async def hand_back(self, session: Session, pending: PendingAsk) -> None:
        contact = self._pool.contact_with(pending.server)
        await contact.perform(orders.HandBack(ref(session), pending.ask))
        if not await contact.effect(lambda: pending.ask.id not in self._context.state.asks):
            raise RuntimeFaultError("the ask is still held here")

    async def stop_command(self, session: Session, call: Call, text: str, *, wake: bool) -> None:
        """Its model is told `text`. With `wake`, an idle one is prompted with it, in its run."""
        contact, before = self._pool.contact_of(session), session.last_turn
        wake = wake and not (session.turn or session.parent or contact.server.lack(Ability.RETRY))
        if wake:
            self._context.apply(facts.Prompting(session.id, own=False, same_run=True))
        await contact.perform(orders.StopCommand(_call_ref(session, call), text))
        if not await contact.effect(lambda: session.calls.get(call.id) is None):
            raise RuntimeFaultError("the command was told to stop, but its call still runs")
        if wake:
            await until(lambda: session.last_turn is not before, WAKES_WITHIN)
            if session.last_turn is before:
                await self.prompt(session, text, same_run=True)

    async def end_wait(self, session: Session, call: Call) -> None:
        contact = self._pool.contact_of(session)
        if self._waits.holds(session.id, call.id):
            await self._waits.end(session.id, call.id)
        else:
            await contact.perform(orders.MoveTimer(_call_ref(session, call), self._context.now()))

        def ended() -> bool:
            if call.kind is CallKind.SHELL:  # `unstick wait` in a command line, which goes on
                return not self._waits.holds(session.id, call.id)
            return session.calls.get(call.id) is None

        if not await contact.effect(ended):
            raise RuntimeFaultError("the wait was told to end, but its call still runs")

    async def move_timers(self, moves: Sequence[TimerMove | LimitMove]) -> int:
        """Move them all at once, so that none fails with another. Counts those that had ended."""
        results = await asyncio.gather(*map(self.move_timer, moves), return_exceptions=True)
        failed = [(move, error) for move, error in zip(moves, results, strict=True) if error]
        if moves and len(failed) == len(moves):
            raise failed[0][1]
        await until(lambda: all(self._has_ended(move) for move, _ in failed), END_TOLD_WITHIN)
        for move, error in failed:
            if not (isinstance(error, RuntimeFaultError) and self._has_ended(move)):
                raise error
        return len(failed)

    def _has_ended(self, move: TimerMove | LimitMove) -> bool:
        if not (session := self._context.state.sessions.get(move.session)):
            return True
        return move.call not in session.calls if isinstance(move, TimerMove) else not session.turn

    async def move_timer(self, move: TimerMove | LimitMove) -> None:
        if isinstance(move, LimitMove):
            await self._move_limit(move)
            return
        session = self._context.state.sessions.get(move.session)
        call = session.calls.get(move.call) if session else None
        if not session or not call:
            raise RefusedError("the call has already ended")
        contact = self._pool.contact_of(session)
        if call.kind is CallKind.WAIT and self._waits.holds(session.id, call.id):
            await self._waits.move(session.id, call.id, move.ends_at)
        else:
            await contact.perform(orders.MoveTimer(_call_ref(session, call), move.ends_at))

        def moved() -> bool:
            ends_at = call.timer.ends_at if call.timer else 0.0
            return ends_at is None or (move.ends_at is not None and ends_at >= move.ends_at - 0.1)

        if (
            not await contact.effect(lambda: moved() or session.calls.get(call.id) is None)
            or not moved()
        ):
            raise RuntimeFaultError("its timer did not move in time")

    async def _move_limit(self, move: LimitMove) -> None:
        session = self._context.state.sessions.get(move.session)
        if not session or not (turn := session.turn):
            raise RefusedError("the turn has already ended")
        contact = self._pool.contact_of(session)
        before = turn.timers.get(move.name)
        await contact.perform(orders.MoveLimit(ref(session), move.name, move.ends_at))
        # A step that ended meanwhile needs no more time.
        if not await contact.effect(lambda: turn.outcome or turn.timers.get(move.name) != before):
            raise RuntimeFaultError("its timer did not move in time")
        if session.turn is not turn:
            raise RefusedError("the turn has already ended")


def _call_ref(session: Session, call: Call) -> CallRef:
    return CallRef(ref(session), call.id, call.processes[0] if call.processes else None)
