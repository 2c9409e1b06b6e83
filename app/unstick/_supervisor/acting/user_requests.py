"""Serve a person's requests on sessions and asks: check, put on record, act, and report."""

from collections.abc import Awaitable, Callable
from typing import get_args

from unstick._adapters.interface import RefusedError
from unstick._core import attention, availability, model_messages, quiet_commands, to_rows
from unstick._core.api import cause_words
from unstick._core.api import requests as r
from unstick._core.api.requests import Result
from unstick._core.api.rows import BudgetName, Control, NeedName
from unstick._core.approval.answers import checked_answers
from unstick._core.decide import will_end_work
from unstick._core.diagnosis import command_cause, diagnose
from unstick._core.model import causes, facts
from unstick._core.model.abilities import Ability, Unavailable
from unstick._core.model.asks import Decision, Reply
from unstick._core.model.events import Outcome
from unstick._core.model.size_caps import MAX_TOTAL
from unstick._core.model.state import Session
from unstick._core.text import one_line, span
from unstick._core.timing import budgets, extend
from unstick._core.timing.deadlines import deadlines
from unstick._supervisor.acting.ask_delivery import AskDelivery
from unstick._supervisor.acting.lookup import ask_named, session_named, typed
from unstick._supervisor.acting.send_and_confirm import Actions
from unstick._supervisor.context import Context
from unstick._supervisor.journal_writer import JournalWriter
from unstick._supervisor.process_sampler import ProcessSampler

MAX_EXTENSION = 365 * 86_400


class UserRequests:
    """Its methods raise `RuntimeFaultError` for what was not done."""

    def __init__(
        self,
        context: Context,
        writer: JournalWriter,
        actions: Actions,
        delivery: AskDelivery,
        sampler: ProcessSampler,
    ) -> None:
        self._context, self._state, self._writer = context, context.state, writer
        self._actions, self._delivery, self._sampler = actions, delivery, sampler

    async def extend(self, request: r.Extend, actor: str) -> Result:
        seconds = request.seconds
        if seconds is not None and not 0 < seconds <= MAX_EXTENSION:
            raise RefusedError("an extension must be longer than 0 and at most a year")
        session = self._session(request.session, "extend", request.turn)
        plan = extend.plan_extension(self._state, session, seconds, self._context.now())
        if isinstance(plan, Unavailable):
            raise RefusedError(plan.reason, plan.install)

        async def work() -> str:
            self._quieten(session, seconds)
            for each in plan.sessions:
                self._context.apply(facts.Extended(each.id, plan.extra))
                self._writer.save_session(each)
            ended = await self._actions.move_timers(plan.moves)
            done = f"extended, but {ended} of its timers had already ended" if ended else "extended"
            if plan.fixed:
                return f"its stall is put aside, but {plan.fixed}"
            now = self._context.now()
            left = deadlines(self._state, session, now)
            if not left:
                return f"{done}; it now has no deadline"
            whose = "" if left[0].is_ours else f" (the timer on {left[0].subject})"
            return f"{done}; the next deadline is in {span(left[0].at - now)}{whose}"

        return await self._act(
            "extend", actor, session, f"by {span(seconds)}" if seconds else "no limit", work
        )

    def _quieten(self, session: Session, seconds: float | None) -> None:
        now = self._context.now()
        standing = to_rows.standing_needs(self._state, session, now)
        names: tuple[NeedName, ...] = ("stalled", "looping")
        if stuck := attention.kept({name: standing[name] for name in names if name in standing}):
            until = None if seconds is None else now + seconds
            self._context.apply(facts.PutAside(session.id, stuck, until))

    async def leave(self, request: r.LeaveIt, actor: str) -> Result:
        session, now = self._session(request.session, "leave", request.turn), self._context.now()
        standing = to_rows.standing_needs(self._state, session, now)
        if not (need := attention.need_of(session, standing, now)):
            raise RefusedError("it does not need you now")
        fact: facts.Fact = facts.PutAside(session.id, attention.kept(standing))
        if need in ("failed", "your_turn"):
            fact = facts.Dismissed(session.id)
        told = "put aside until its cause changes"
        soonest = next(iter(deadlines(self._state, session, now)), None)
        if soonest and will_end_work(self._state, session, soonest):
            told += f"; its limit still holds, and runs out in {span(soonest.at - now)}"
        return self._record("dismiss", actor, session, need.replace("_", " "), fact, told)

    async def cancel(self, request: r.Cancel, actor: str) -> Result:
        session, reason = (
            self._session(request.session, "cancel", request.turn),
            _why(request.reason),
        )

        async def work() -> str:
            return await self._actions.cancel(session, reason, actor)

        return await self._act("cancel", actor, session, reason, work)

    async def retry(self, request: r.RetrySession, actor: str) -> Result:
        session = self._session(request.session, "retry", request.turn)
        message, turn = typed(request.message), session.last_turn
        if request.running and turn and turn.outcome is Outcome.FINISHED:
            raise RefusedError("the turn that this was meant for has finished by itself")
        now = self._context.now()
        was = diagnose(self._state, session, now)
        if request.same_run and was.cause and was.cause["kind"] == "budget":
            raise RefusedError(
                "its budget is spent, and the phone (see phone.allow) may not grant more"
            )
        if was.state == "stalled" and causes.is_command(was.cause) and not session.turn:
            stop = r.StopCommand(session.id, call=was.cause["call"], message=message)
            return await self.stop_command(stop, actor)
        text = message or model_messages.go_on_by_request(was, session.turn is not None, now)
        advice = cause_words.for_model(was.cause, now) if was.cause else ""

        async def work() -> str:
            reason = "stopped by the user, to be tried again"
            if self._state.blocks_parent(session):
                # A subagent that is prompted from outside has nobody to give its result to.
                await self._actions.cancel(
                    session, f"{reason}. {message}".strip(), actor, resume=True, advice=advice
                )
                return "cancelled; its parent was asked to resume it"
            if session.turn:
                await self._actions.cancel(session, reason, actor)
            await self._actions.prompt(session, text, same_run=request.same_run)
            return "prompted to go on"

        return await self._act("retry", actor, session, message or "go on", work)

    async def send_message(self, request: r.SendMessage, actor: str) -> Result:
        session, text = self._session(request.session, "message", request.turn), typed(request.text)
        if not text:
            raise RefusedError("the message is empty")

        async def work() -> str:
            if session.turn:
                await self._actions.message(session, text)
                return "sent; its model gets it with its next request"
            await self._actions.prompt(session, text)
            return "sent; it is working again"

        return await self._act("message", actor, session, text, work)

    async def stop_command(self, request: r.StopCommand, actor: str) -> Result:
        session, now = self._session(request.session, "stop_command"), self._context.now()
        was = diagnose(self._state, session, now)
        call = availability.command_in_question(session, was)
        if request.call is not None:
            running = availability.commands(session)
            call = next((each for each in running if request.call in (each.token, each.id)), None)
        if call is None:
            raise RefusedError("the command that this was meant for has ended, and another runs")
        text = message = typed(request.message)
        named = causes.is_command(was.cause) and was.cause["call"] == call.token
        hung = named and (was.state == "stalled" or quiet_commands.is_blocked(call))
        if hung and not (message or typed(request.reason)):
            advice = cause_words.for_model(command_cause(session, call), now)
            text = model_messages.command_stopped(advice, by_person=True)
        wake = bool(message) or (bool(text) and not session.saved.stop)

        async def work() -> str:
            await self._sampler.sample()
            await self._actions.stop_command(session, call, text or _why(request.reason), wake=wake)
            return f"stopped `{one_line(call.label, 80)}`"

        detail = f"`{call.label}`"
        if told := text or typed(request.reason):
            detail += f"; the model was told: {told}"
        return await self._act("stop_command", actor, session, detail, work)

    async def end_wait(self, request: r.EndWait, actor: str) -> Result:
        session = self._session(request.session, "end_wait", request.turn)
        call = availability.waits(session)[0]

        async def work() -> str:
            await self._actions.end_wait(session, call)
            return "the wait has ended"

        return await self._act("end_wait", actor, session, call.summary, work)

    async def set_policy(self, request: r.SetPolicy, actor: str) -> Result:
        session, policy = self._session(request.session), request.policy or "asks.policy"
        fact = facts.PolicySet(session.id, request.policy)
        told = f"its asks, and its subagents', now follow {policy}"
        return self._record("policy", actor, session, policy, fact, told)

    async def dismiss(self, request: r.Dismiss, actor: str) -> Result:
        session = self._session(request.session, "dismiss", request.turn)
        detail = session.need[0].replace("_", " ") if session.need else ""
        return self._record(
            "dismiss", actor, session, detail, facts.Dismissed(session.id), "dismissed"
        )

    async def raise_budget(self, request: r.RaiseBudget, actor: str) -> Result:
        session = self._session(request.session, turn=request.turn)
        root = self._state.root(session)
        given = ((name, getattr(request, name)) for name in get_args(BudgetName))
        totals: dict[BudgetName, float] = {name: n for name, n in given if n is not None}
        if not totals or not all(0 <= total < MAX_TOTAL for total in totals.values()):
            raise RefusedError(
                "give a new total for cost, tokens, subagents or repeats; 0 lifts it"
            )
        if totals.get("repeats") == 1:
            raise RefusedError("1 repeat would stop the run at its first call; give 2 or more")
        if not root.run or root.run.ended is not None:
            raise RefusedError("its run has ended; the next prompt starts one with a fresh budget")
        for use in (*budgets.uses(self._state, root), *budgets.uses(self._state, session)):
            if 0 < totals.get(use.name, 0) < use.limit:
                raise RefusedError(f"that is a new total, and would lower it: {use.description}")
        detail = ", ".join(f"{name} {f'{n:,.10g}' if n else 'none'}" for name, n in totals.items())
        fact = facts.BudgetRaised(session.id, totals)
        return self._record(
            "budget", actor, root, detail, fact, f"this run's budget is now {detail}"
        )

    async def reply(self, request: r.ReplyToAsk, actor: str) -> Result:
        pending, reply = ask_named(self._state, request.ask, request.digest), Reply(request.reply)
        ask, message = pending.ask, typed(request.message)
        if ask.questions and reply is not Reply.REJECT:
            raise RefusedError("this is a question: answer it, or reject it")
        lack = self._state.servers[pending.server].lack(Ability.REPLY_ALWAYS)
        if reply is Reply.ALWAYS and (lack or not ask.always):
            raise RefusedError(lack.reason if lack else "the runtime offers no Always for this ask")
        if reply is Reply.REJECT:
            message = message or model_messages.rejection(ask)
        labels = [option.label for option in ask.choices if reply is Reply.ONCE]
        if request.choice and request.choice not in labels:
            offered = f"; it offers: {', '.join(labels)}" if labels else ""
            raise RefusedError(one_line(f"that is not a choice of this reply{offered}", 800))
        decision = Decision(reply, actor, message, choice=request.choice)
        return await self._delivery.submit(pending, decision)

    async def answer(self, request: r.AnswerAsk, actor: str) -> Result:
        pending = ask_named(self._state, request.ask, request.digest)
        try:
            answers = checked_answers(
                pending.ask, [[typed(text) for text in each] for each in request.answers]
            )
        except ValueError as error:
            raise RefusedError(str(error)) from None
        return await self._delivery.submit(pending, Decision(Reply.ANSWER, actor, answers=answers))

    async def hand_back(self, request: r.HandBack, actor: str) -> Result:
        pending = ask_named(self._state, request.ask)
        ask, session = pending.ask, self._state.sessions[pending.ask.session]

        async def work() -> str:
            await self._actions.hand_back(session, pending)
            return "handed back to the agent's terminal"

        return await self._act("hand_back", actor, session, ask.command or ask.permission, work)

    def _session(
        self, prefix: str, control: Control | None = None, turn: str | None = None
    ) -> Session:
        return session_named(self._state, prefix, self._context.now(), control, turn)

    def _record(
        self, action: str, actor: str, session: Session, detail: str, fact: facts.Fact, told: str
    ) -> Result:
        """For what takes effect within Unstick, at once."""
        record = self._writer.begin(action, actor, session, detail)
        self._context.apply(fact)
        self._writer.save_session(session)
        self._writer.finish(record, "done", told)
        return Result(True, told)

    async def _act(
        self,
        action: str,
        actor: str,
        session: Session,
        detail: str,
        work: Callable[[], Awaitable[str]],
    ) -> Result:
        record = self._writer.begin(action, actor, session, detail)
        self._context.apply(facts.ActionBegan(session.id))
        try:
            message = await work()
        except Exception as error:
            self._writer.finish(record, "failed", str(error))
            raise
        finally:
            self._context.apply(facts.ActionEnded(session.id))
        self._writer.finish(record, "done", message)
        return Result(True, message)


def _why(reason: str) -> str:
    return f"stopped by the user: {said}" if (said := typed(reason)) else "stopped by the user"
