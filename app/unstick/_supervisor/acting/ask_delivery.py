"""Deliver each decision on an ask: made once, journalled first, tried until the ask is gone."""

import asyncio
from dataclasses import dataclass, replace

from unstick._adapters.interface import RefusedError, RuntimeFaultError
from unstick._core.api.requests import Result, is_person
from unstick._core.approval import policy
from unstick._core.model import facts, orders
from unstick._core.model.abilities import Ability
from unstick._core.model.asks import Decision, Reply
from unstick._core.model.saved_session import Stop
from unstick._core.model.size_caps import MAX_CLOSED_ASKS
from unstick._core.model.state import PendingAsk, Session
from unstick._core.secrets import MASK
from unstick._core.text import clip
from unstick._core.timing import retry_backoff
from unstick._store.journal import PENDING, Record
from unstick._supervisor.acting.lookup import ASK_CHANGED
from unstick._supervisor.context import Context, until
from unstick._supervisor.journal_writer import JournalWriter
from unstick._supervisor.servers.keep_connected import EFFECT_WITHIN, ref
from unstick._supervisor.servers.pool import ServerPool

LONGEST_BACKOFF = 8.0
GIVE_UP_AFTER = 86_400.0  # on a decision from an earlier run whose server never answers

_NOT_STORED = "Unstick stopped, and the answer held a secret, so it could not be sent again"
_DONE = {
    Reply.ONCE: "allowed once",
    Reply.ALWAYS: "allowed always",
    Reply.REJECT: "rejected",
    Reply.ANSWER: "answered",
}


@dataclass(slots=True)
class _Delivery:
    ask: str
    decision: Decision
    record: Record
    task: asyncio.Task[None] | None = None
    failures: int = 0
    hurry: bool = False
    may_have_landed: bool = False


class AskDelivery:
    def __init__(self, context: Context, pool: ServerPool, writer: JournalWriter) -> None:
        self._context, self._pool, self._writer = context, pool, writer
        # A decision stays here until the server confirms it, in case its ask turns up again.
        self._deliveries: dict[str, _Delivery] = {}

    def restore(self, records: list[Record]) -> None:
        for record in records:
            if record.decision and MASK in repr(record.decision.answers):
                self._writer.finish(record, "unknown", _NOT_STORED)
            elif record.ask_id and record.decision:
                self._add(_Delivery(record.ask_id, record.decision, record, may_have_landed=True))

    def tend(self, now: float, *, all_listed: bool) -> None:
        """Take up waiting decisions whose asks have appeared, and close those that are too late.

        `all_listed`: no work from before this start is still to come into view.
        """
        state = self._context.state
        for delivery in list(self._deliveries.values()):
            if delivery.task:
                continue
            if delivery.ask in state.asks:
                self._start(delivery)
            elif delivery.record.outcome == PENDING:
                session = state.sessions.get(delivery.record.session_id or "")
                server = state.servers[session.server] if session else None
                gone = (server.ended or server.health == "connected") if server else all_listed
                if gone or now - delivery.record.time > GIVE_UP_AFTER:
                    self._conclude(delivery)

    def decide(self, pending: PendingAsk, decision: Decision) -> None:
        session = self._context.state.sessions[pending.ask.session]
        decision = replace(decision, digest=pending.digest)
        record = self._writer.begin(
            "reply",
            decision.actor,
            session,
            _describe(session, pending, decision),
            ask=pending.ask,
            decision=decision,
        )
        if record.id is not None or is_person(decision.actor):
            self._start(self._add(_Delivery(pending.ask.id, decision, record)))

    async def submit(self, pending: PendingAsk, decision: Decision) -> Result:
        """A person's decision. Returns at its effect or its first failure; delivery goes on."""
        if pending.ask.id not in self._deliveries:
            self.decide(pending, decision)
        delivery = self._deliveries[pending.ask.id]
        made = delivery.decision
        if (made.reply, made.answers, made.choice) != (
            decision.reply,
            decision.answers,
            decision.choice,
        ):
            return Result(
                False, f"already decided ({made.reply}, by {made.actor}) and being delivered"
            )
        delivery.hurry, failures, record = True, delivery.failures, delivery.record
        await until(
            lambda: record.outcome != PENDING or delivery.failures > failures, EFFECT_WITHIN
        )
        if record.outcome == PENDING:
            why = pending.error or "the server has not answered"
            return Result(False, f"not accepted yet: {why}. Unstick keeps trying.")
        if record.outcome == "done":
            return Result(True, _DONE[made.reply])
        return Result(False, f"{record.outcome}: {record.result}".removesuffix(": "))

    def _add(self, delivery: _Delivery) -> _Delivery:
        self._deliveries[delivery.ask] = delivery
        self._context.apply(facts.DecisionMade(delivery.ask, delivery.decision))
        if len(self._deliveries) > MAX_CLOSED_ASKS:
            for stale in [
                each for each in self._deliveries.values() if each.record.outcome != PENDING
            ]:
                self._forget(stale)
                break
        return delivery

    def _forget(self, delivery: _Delivery) -> None:
        del self._deliveries[delivery.ask]
        self._context.apply(facts.DecisionMade(delivery.ask, None))

    def _start(self, delivery: _Delivery) -> None:
        delivery.record.outcome = PENDING
        delivery.task = self._context.spawn("the delivery of a reply", self._deliver(delivery))

    async def _deliver(self, delivery: _Delivery) -> None:
        state = self._context.state
        while pending := state.asks.get(delivery.ask):
            session = state.sessions[pending.ask.session]
            delivery.hurry = False
            if delivery.decision.digest not in ("", pending.digest):
                return self._close(delivery, "failed", ASK_CHANGED)
            try:
                if await self._try(delivery, session, pending):
                    outcome, result = self._outcome_of_accepted(delivery)
                    if outcome == "done" and delivery.decision.reply is Reply.ALWAYS:
                        self._answer_those_covered(session, pending, delivery.decision)
                    return self._close(delivery, outcome, result)
            except RefusedError as error:
                self._context.apply(facts.DeliveryFailed(delivery.ask, refused=True))
                return self._close(delivery, "failed", str(error))
            except RuntimeFaultError as error:
                delivery.may_have_landed = True
                self._context.apply(facts.DeliveryFailed(delivery.ask, str(error)))
            except Exception as error:
                problem = self._context.report_error("the delivery of a reply", error)
                self._context.apply(facts.DeliveryFailed(delivery.ask, problem))
            self._context.wake()
            if delivery.ask in state.asks:
                delivery.failures += 1
                backoff = min(LONGEST_BACKOFF, 0.125 * 2 ** min(delivery.failures, 10))
                await until(lambda: delivery.hurry or delivery.ask not in state.asks, backoff)
        return self._conclude(delivery)

    def _answer_those_covered(
        self, session: Session, given: PendingAsk, decision: Decision
    ) -> None:
        """An Always for every session holds for their later asks only, unless we do this."""
        state, ask = self._context.state, given.ask
        why = f"covered by Always {', '.join(ask.always)}"
        for other in list(state.asks.values()) if ask.always_shared else ():
            asker = state.sessions[other.ask.session]
            place = other.server, other.ask.permission, asker.directory
            if place != (given.server, ask.permission, session.directory):
                continue
            decided = policy.automatic(state, asker, other, self._context.now())
            if decided or other.ask.id in self._deliveries or other.ask.terminal_only:
                continue
            if policy.covered_by_always(other.ask, ask.always):
                self.decide(other, Decision(Reply.ONCE, decision.actor, why=why))

    def _close(self, delivery: _Delivery, outcome: str, result: str) -> None:
        self._writer.finish(delivery.record, outcome, result)
        self._forget(delivery)

    def _outcome_of_accepted(self, delivery: _Delivery) -> tuple[str, str]:
        """A server can accept a reply that has just lost to another. What took effect counts."""
        closed, rejected = (
            self._context.state.closed_asks.get(delivery.ask),
            delivery.decision.reply is Reply.REJECT,
        )
        if closed and closed.reply and (closed.reply is Reply.REJECT) != rejected:
            return "answered elsewhere", closed.reply
        return "done", ""

    async def _try(self, delivery: _Delivery, session: Session, pending: PendingAsk) -> bool:
        """True once the server has accepted the decision and the ask is seen to be gone."""
        state, decision = self._context.state, delivery.decision
        contact, retries = self._pool.contact_with(pending.server), None
        if decision.reply is Reply.REJECT and not is_person(decision.actor):
            if hold := policy.hold_on_reject(state, session, pending, self._context.now()):
                self._context.apply(facts.DeliveryFailed(delivery.ask, hold))
                return False
            self._expect_an_early_end(session, decision.message)
            retries = max(0, state.config.retry.attempts - session.saved.attempt)
        if not await contact.perform(orders.Deliver(ref(session), pending.ask, decision, retries)):
            await until(lambda: delivery.ask not in state.asks, 0.5)  # the stream may say how
            self._context.apply(facts.AskFoundAnswered(delivery.ask))
            return False
        if await contact.effect(lambda: delivery.ask not in state.asks):
            return True
        raise RuntimeFaultError("the server accepted the reply, but the ask is still pending")

    def _expect_an_early_end(self, session: Session, told: str) -> None:
        """Some runtimes end the turn on a reject, whatever its message. A root is then retried."""
        state = self._context.state
        can_retry = not state.servers[session.server].lack(Ability.RETRY)
        if session.turn and not session.parent and can_retry and not session.acting:
            then = retry_backoff.after_this_attempt(state, session)
            now, step = self._context.now(), session.turn.step.number
            stop = Stop(now, "a permission was refused", then, step, advice=told)
            self._context.apply(facts.Stopping(session.id, stop))
            self._writer.save_session(session)

    def _conclude(self, delivery: _Delivery) -> None:
        """The ask is gone, and the server never said that it accepted this decision."""
        closed = self._context.state.closed_asks.get(delivery.ask)
        delivery.task = None
        agrees = closed is not None and closed.reply is delivery.decision.reply
        if agrees and (delivery.may_have_landed or delivery.decision.reply is Reply.REJECT):
            self._writer.finish(delivery.record, "done")
        elif delivery.may_have_landed and not (closed and closed.reply):
            self._writer.finish(
                delivery.record,
                "unknown",
                "the ask is gone, but no confirmation of this reply came",
            )
        elif closed and closed.answered:
            self._writer.finish(delivery.record, "answered elsewhere", closed.reply or "")
        else:
            self._writer.finish(delivery.record, "expired", "its turn ended first")
        if closed and closed.reply:
            self._forget(delivery)


def _describe(session: Session, pending: PendingAsk, decision: Decision) -> str:
    ask = pending.ask
    what = " / ".join(q.text for q in ask.questions) or ask.command or ", ".join(ask.patterns)
    what = what or clip(ask.plan, 2000) or ask.title
    parts = [f"{decision.reply} {ask.permission or 'question'}: {what}", decision.why]
    parts += [
        ask.directory and f"in {ask.directory}" if ask.directory != session.directory else "",
        ask.sandbox,
        ask.reserved,
        decision.choice,
    ]
    if decision.reply is Reply.ANSWER:
        parts.append(" / ".join(", ".join(answer) for answer in decision.answers))
    elif decision.reply is Reply.ALWAYS:
        parts.append(f"approves {', '.join(ask.always)} {ask.always_scope}")
    elif decision.reply is Reply.REJECT and (taken := policy.taken_by_reject(session, ask)):
        parts.append(f"takes with it {', '.join(each.ask.id for each in taken)}")
    return " — ".join(filter(None, parts))
