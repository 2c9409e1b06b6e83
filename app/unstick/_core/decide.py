"""Turn the state of one tree, and the time, into the commands that are due."""

from collections.abc import Iterator
from math import inf

from unstick._core import repetition
from unstick._core.api import cause_words
from unstick._core.approval import policy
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
from unstick._core.diagnosis import command_cause, diagnose, goes_on
from unstick._core.model.abilities import Ability
from unstick._core.model.asks import Reply
from unstick._core.model.events import CallKind
from unstick._core.model.saved_session import AfterStop
from unstick._core.model.state import Call, Session, State
from unstick._core.quiet_commands import holding_up, is_blocked
from unstick._core.timing import budgets, limits, retry_backoff
from unstick._core.timing.deadlines import (
    Deadline,
    Keeper,
    deadlines,
    stuck_command,
    subagent_deadline,
)

# A plugin's copy of a subagent's deadline is kept this far behind Unstick's, so that it acts
# only if Unstick is gone. Behind one that keeps moving it is kept further, to be moved less often.
BACKSTOP = 5.0
BACKSTOP_PAUSED = 15.0
BEFORE_ITS_TIMER = 4.0
SHORTEST_TIMER = 30.0  # a shorter one may be the model's own way to end a server that it tries
STOP_TRIES = 2  # at a command alone, before its turn is cancelled


def decide(state: State, tree: list[Session], now: float) -> list[Command]:
    """`tree` is deepest first, and settled."""
    commands: list[Command] = []
    for session in tree:
        server = state.servers[session.server]
        if server.in_contact and not server.halted(now):
            commands += _replies(state, session, now)
            commands += _timer_moves(state, session, now)
    ready = {s.id for s in tree if _may_act_on(state, s, now)}
    if overspent := list(_overspent(state, tree, now)):
        return commands + overspent
    commands += [c for c in expiries(state, tree, now) if c.session in ready]
    commands += [tell for s in tree if s.id in ready and (tell := _due_advice(state, s, now))]
    if tree[-1].id in ready and (prompt := due_prompt(state, tree[-1], now)):
        commands.append(prompt)
    return commands


def due_prompt(state: State, root: Session, now: float) -> PromptSession | None:
    if root.turn:
        return None
    stop, attempt = root.saved.stop, root.saved.attempt + 1
    if stop and (at := retry_backoff.retry_at(state, root)) is not None and at <= now:
        return PromptSession(root.id, stop.reason, attempt)
    if not stop and (at := retry_backoff.after_reset_at(state, root, now)) and at <= now:
        return PromptSession(root.id, "the usage limit has reset", attempt, after_reset=True)
    return None


def _due_advice(state: State, session: Session, now: float) -> TellModel | None:
    if not session.turn or session.parent or state.servers[session.server].lack(Ability.MESSAGE):
        return None
    found = _of_its_loop(state, session, now) or _of_its_command(state, session, now)
    return found if found and found.matter not in session.advised else None


def _of_its_loop(state: State, session: Session, now: float) -> TellModel | None:
    """Halfway to being stopped, a loop is told that it is one.

    Only once in a run: the telling may itself break the count, and the loop would never be stopped.
    """
    run, loop = session.run, repetition.repeating(session)
    if not (run and loop and keeps_budget(state, session)):
        return None
    if not any(use.name == "repeats" and use.share >= 0.5 for use in budgets.uses(state, session)):
        return None
    matter = f"loop {run.id} {loop['what']}"
    return TellModel(session.id, matter, cause_words.for_model(loop, now), "budget")


def _of_its_command(state: State, session: Session, now: float) -> TellModel | None:
    """Where a command cannot be stopped, its cause at least arrives together with its timeout."""
    if not state.servers[session.server].lack(Ability.STOP_COMMAND):
        return None
    if not (call := _about_to_time_out(state, session, now)):
        return None
    advice = cause_words.for_model(command_cause(session, call), now)
    return TellModel(session.id, call.token, advice, "deadline")


def _about_to_time_out(state: State, session: Session, now: float) -> Call | None:
    """A blocked command that its own timer is about to end, with advice to try a longer one."""
    if not state.config.enforce or not (call := holding_up(session)) or not is_blocked(call):
        return None
    for timer in deadlines(state, session, now):
        if timer.call is call and not (timer.is_ours or timer.detaches or timer.paused):
            is_near = 0 < timer.at - now <= BEFORE_ITS_TIMER
            return call if is_near and timer.limit.seconds >= SHORTEST_TIMER else None
    return None


def keeps_budget(state: State, session: Session) -> bool:
    """Whether passing a budget will really stop it."""
    ability = Ability.CANCEL_SUBAGENT if session.parent else Ability.CANCEL_TURN
    return state.config.enforce and not state.servers[session.server].lack(ability)


def _overspent(state: State, tree: list[Session], now: float) -> Iterator[CancelSession]:
    """What was spent stays spent, so unlike a deadline this needs no fresh poll to be true."""
    run = tree[-1].run
    if not state.config.enforce or not run or run.ended is not None:
        return
    if run.started < state.budget_from <= now < state.budget_from + state.config.limits.grace:
        return
    for session in reversed(tree):
        use = next((use for use in budgets.uses(state, session) if use.spent), None)
        if not use or not keeps_budget(state, session):
            continue
        if not any(each.turn for each in state.tree(session)) and not goes_on(state, session, now):
            continue
        waiting = session.failures and now < session.not_before
        server, reason = state.servers[session.server], f"over budget, {use.description}"
        if use.name == "repeats" and (loop := repetition.repeating(session)):
            reason += f": it {cause_words.reason(loop, now)}"
        if server.in_contact and not (server.halted(now) or session.acting or waiting):
            setting = f"{use.table}.{use.name}"
            yield CancelSession(session.id, reason, actor="budget", settings=(setting,))
        if not session.parent:
            return


def will_end_work(state: State, session: Session, deadline: Deadline) -> bool:
    if not deadline.is_ours:
        return deadline.name != "wait" and not deadline.detaches
    if deadline.keeper is Keeper.UNSTICK and not state.config.enforce:
        return False
    if session.also_on:  # the steps of two processes cannot be told apart
        return False
    if deadline.stops:
        return True
    needs = [Ability.CANCEL_SUBAGENT if session.parent else Ability.CANCEL_TURN]
    if not session.parent and deadline.name != "turn":
        needs.append(Ability.RETRY)
    return not any(map(state.servers[session.server].lack, needs))


def expiries(state: State, tree: list[Session], now: float) -> list[CancelSession | EndCommand]:
    """The cancels that are due: as little as will do."""
    cancels: dict[str, CancelSession | EndCommand] = {}
    for session in tree:
        due = _due(state, session, now)
        if not due:
            can_stop = not state.servers[session.server].lack(Ability.STOP_COMMAND)
            if can_stop and (call := _about_to_time_out(state, session, now)):
                cancels[session.id] = _end_command(session, call, "its timeout", now)
            continue
        settings = tuple(deadline.limit.source for deadline in due)
        if turn := next((deadline for deadline in due if deadline.name == "turn"), None):
            reason = _with_error(session, turn.message)
            return [CancelSession(session.id, reason, settings=settings)]
        below = state.awaited(session)
        if command := _command_at_fault(state, session, below, due, now):
            cancels.setdefault(command.session, command)
            continue
        if not (due := [each for each in due if session.turn and not _is_for_background(each)]):
            continue
        spared = session.saved.spared_at is not None and session.saved.spared_at >= due[0].started
        culprit = None if spared else _deepest_in_trouble(state, below, now)
        if culprit:
            own = cancels.get(culprit.id)
            reason = own.reason if own else _in_place_of(state, culprit, session, due[0], now)
            above = tuple(each.id for each in state.ancestors(culprit))
            advice = _advice(state, culprit, now)
            settings += tuple(each.limit.source for each in _overdue(state, culprit, now))
            cancels[culprit.id] = CancelSession(
                culprit.id,
                reason,
                AfterStop.REST,
                above,
                session.id,
                advice=advice,
                settings=settings,
            )
        elif not any(each.acting for each in below):
            for each in below:
                cancels.pop(each.id, None)
            then = AfterStop.REST
            if not session.parent:
                then = retry_backoff.after_this_attempt(state, session)
            reason, advice = _with_error(session, due[0].message), _advice(state, session, now)
            cancels[session.id] = CancelSession(
                session.id, reason, then, advice=advice, settings=settings
            )
    return list(cancels.values())


def _command_at_fault(
    state: State, session: Session, below: list[Session], due: list[Deadline], now: float
) -> EndCommand | None:
    """Where silence is all that is wrong, ending the command that causes it is enough."""
    if not all(deadline.renews for deadline in due):
        return None
    found = [(session, deadline.stops) for deadline in due]
    if any(deadline.name != "call" for deadline in due):
        found += [(each, stuck_command(state, each)) for each in reversed([session, *below])]
    for each, call in found:
        if call and (each.failures < STOP_TRIES or call.background) and not _is_alive(call, due[0]):
            return _end_command(each, call, due[0].limit.source, now)
    return None


def _end_command(session: Session, call: Call, source: str, now: float) -> EndCommand:
    cause = command_cause(session, call)
    reason = f"{cause_words.reason(cause, now)} ({source})"
    return EndCommand(session.id, call.id, reason, cause_words.for_model(cause, now))


def _is_alive(call: Call, due: Deadline) -> bool:
    """A loop runs out of time though its commands work, and no one of them is at fault."""
    return call is not due.stops and call.progress_at > due.started


def _is_for_background(deadline: Deadline) -> bool:
    return deadline.stops is not None and deadline.stops.background


def _advice(state: State, session: Session, now: float) -> str:
    cause = diagnose(state, session, now).cause
    return cause_words.for_model(cause, now) if cause else ""


def _may_act_on(state: State, session: Session, now: float) -> bool:
    server = state.servers[session.server]
    trusted = server.in_contact and not server.missed and not server.halted(now)
    return trusted and not session.acting and now >= session.not_before


def _due(state: State, session: Session, now: float) -> list[Deadline]:
    if not (session.turn or session.detached) or not (state.config.enforce or session.parent):
        return []
    return [d for d in _overdue(state, session, now) if will_end_work(state, session, d)]


def _overdue(state: State, session: Session, now: float) -> Iterator[Deadline]:
    for deadline in deadlines(state, session, now):
        if deadline.is_ours and not deadline.paused and deadline.at + deadline.patience <= now:
            call = deadline.call if deadline.name == "call" else None
            timer = call.timer if call else None
            if not (
                timer
                and timer.ends_at is not None
                and timer.ends_at <= deadline.at + 1
                and now < deadline.at + 10
            ):
                yield deadline  # otherwise the command's own timer is ending it just now


def _deepest_in_trouble(state: State, below: list[Session], now: float) -> Session | None:
    for session in reversed(below):
        if state.servers[session.server].lack(Ability.CANCEL_SUBAGENT):
            return None
        if any(_overdue(state, session, now)) or diagnose(state, session, now).state == "stalled":
            return session
    return None


def _in_place_of(state: State, culprit: Session, above: Session, due: Deadline, now: float) -> str:
    own = next(_overdue(state, culprit, now), None)
    trouble = own.message if own else f"stalled, {diagnose(state, culprit, now).reason}"
    return _with_error(culprit, f'{trouble}, while "{above.name}" ran out of time: {due.message}')


def _with_error(session: Session, message: str) -> str:
    error = session.turn.step.provider_error if session.turn else ""
    return f"{message}; the provider's last error: {error}" if error else message


def _replies(state: State, session: Session, now: float) -> Iterator[Decide | PassOn]:
    for pending in session.asks.values():
        if pending.ask.id in state.decisions:
            continue
        decision = policy.automatic(state, session, pending, now)
        if decision and not (
            decision.reply is Reply.REJECT and policy.hold_on_reject(state, session, pending, now)
        ):
            yield Decide(pending.ask.id, decision)
        elif not decision and policy.goes_back(state, session, pending.ask):
            yield PassOn(pending.ask.id)


def _timer_moves(state: State, session: Session, now: float) -> Iterator[TimerMove]:
    """Keep the timers that plugins hold in line with the config and with pauses."""
    for call in session.turn.blocking if session.turn else ():
        timer = call.timer
        if not timer or not timer.movable or timer.ends_at is None:
            continue
        wanted, margin = timer.ends_at, 0.0
        if call.kind is CallKind.SUBAGENT:
            for child in state.children(session):
                if (deadline := subagent_deadline(state, child, now)) and deadline.call is call:
                    wanted = deadline.at + BACKSTOP / 2
                    moving = deadline.paused or deadline.renews
                    margin = BACKSTOP_PAUSED if moving else BACKSTOP / 2
        elif call.kind is CallKind.SHELL and (limit := limits.for_tool(state.config.limits, call)):
            wanted = timer.started + (limit.seconds or inf)
        latest = inf if timer.latest is None else timer.latest
        if min(wanted, latest) > timer.ends_at + 0.1:
            ends_at = min(wanted + margin, latest)
            yield TimerMove(session.id, call.id, None if ends_at == inf else ends_at)
