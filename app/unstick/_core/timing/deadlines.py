"""When each of a session's limits runs out. docs/deadlines.md states the rules.

A deadline is never stored. It is its clock's start, plus its limit, plus the time paused since,
and no sooner than any extra time given while that clock ran. With `limits.renew`, the clocks of a
step and a subagent start at the last progress.
"""

from dataclasses import dataclass, replace
from enum import Enum, auto
from math import inf

from unstick._core import quiet_commands
from unstick._core.api.rows import LimitName
from unstick._core.model.abilities import Ability
from unstick._core.model.events import CallKind, Outcome, Timer, TimerName
from unstick._core.model.saved_session import ExtraTime
from unstick._core.model.state import Call, Session, State, Turn
from unstick._core.text import one_line, span
from unstick._core.timing import limits, patience, progress


class Keeper(Enum):
    """Who acts when it runs out."""

    UNSTICK = auto()  # if enforcement is on
    UNSTICK_ALWAYS = auto()  # the model itself gave this timeout
    PLUGIN = auto()  # a plugin or a wait; Unstick can move it
    RUNTIME = auto()


@dataclass(frozen=True, slots=True)
class Deadline:
    name: LimitName
    at: float
    started: float
    limit: limits.Limit
    subject: str  # "step 3", "subagent", "`make`"
    keeper: Keeper = Keeper.UNSTICK
    paused: bool = False
    estimated: bool = False
    call: Call | None = None
    # A step that ends together with a call leaves it to the call. It acts only this much later,
    # should that call outlive its own limit.
    patience: float = 0.0
    renews: bool = False  # it counts from the last progress
    stops: Call | None = None  # the command that is stopped alone when it runs out
    detaches: bool = False  # its command then only moves to the background

    @property
    def message(self) -> str:
        how = "made no progress for" if self.renews else "ran longer than"
        return f"{self.subject} {how} {span(self.limit.seconds)} ({self.limit.source})"

    @property
    def is_ours(self) -> bool:
        return self.keeper in (Keeper.UNSTICK, Keeper.UNSTICK_ALWAYS)


def deadlines(state: State, session: Session, now: float) -> list[Deadline]:
    """The session's own deadlines, soonest first. On a tie a call's comes before its step's."""
    found = _of_commands(state, session, now)
    if session.turn:
        found += _of_turn(state, session, session.turn, now)
    return sorted((d for d in found if d.at < inf), key=lambda deadline: deadline.at)


def _of_turn(state: State, session: Session, turn: Turn, now: float) -> list[Deadline]:
    found: list[Deadline] = []
    lifts: list[float] = []
    for call in turn.blocking:
        if call.kind is CallKind.SUBAGENT:
            continue
        timer, own = _timer(session, call, now), _tool_deadline(state, session, call, now)
        found += filter(None, (timer, own))
        if own and not (timer and timer.keeper is Keeper.PLUGIN and timer.at > own.at):
            lifts.append(own.at)
        elif timer and _lifts_its_step(state, call, timer):
            lifts.append(timer.at)
    found += (_kept_elsewhere(turn, name, timer) for name, timer in turn.timers.items())
    lifts += (deadline.at for deadline in found if deadline.name == "step")
    lifts += _subagent_ends(state, session, turn, now)
    found += filter(
        None, (subagent_deadline(state, session, now), _turn_deadline(state, session, now))
    )
    if step := _step_deadline(state, session, turn, lifts, now):
        found.append(step)
    return found


def _lifts_its_step(state: State, call: Call, timer: Deadline) -> bool:
    """A timer that nobody chose does not keep a command that is known to hang, or will not end."""
    if not state.config.limits.renew or limits.has_own_timeout(call):
        return True
    return not (timer.detaches or quiet_commands.is_stuck(call))


def _of_commands(state: State, session: Session, now: float) -> list[Deadline]:
    """For a command that waits for a keyboard, and for those that a finished turn left behind."""
    if not session.calls:
        return []
    last, run = session.last_turn, state.root(session).run
    if not session.turn:
        # Stopping one wakes the model, which must not undo a cancel or a person's dismissal.
        finished = last and last.outcome is Outcome.FINISHED and not session.saved.stop
        if not finished or not run or run.stall_dismissed:
            return []
        if session.woken >= state.config.retry.attempts:  # it starts the command again each time
            return []
    names = (
        {} if session.turn else {call.id: "step" for call in quiet_commands.left_behind(session)}
    )
    if typing := quiet_commands.at_a_keyboard(session):
        has_stall = limits.named(state.config.limits, session.model, "stall").seconds
        names[typing.id] = "stall" if has_stall else "step"
    found = []
    for call in session.calls.values():
        stops = None if state.servers[session.server].lack(Ability.STOP_COMMAND) else call
        if call.id not in names or call.rests or call.wait or (call.background and not stops):
            continue
        if not (call.processes or call.blocker):  # it may be using CPU, unseen
            continue
        limit = limits.named(state.config.limits, session.model, names[call.id])
        if call is not typing:
            limit = limits.stretched(limit, patience.of_command(session, call))
        since = progress.call_alive_at(session, call)
        at = _runs_out(state, session, since, limit, now, running_since=call.started)
        deadline = Deadline("call", at, since, limit, _subject(call), paused=_paused(session))
        found.append(replace(deadline, renews=True, stops=stops))
    return found


def subagent_deadline(state: State, child: Session, now: float) -> Deadline | None:
    if not child.turn or not state.blocks_parent(child):
        return None
    call = state.spawning_call(child)
    limit = limits.for_subagent(state.config.limits, child.model, call)
    started = child.turn.started
    keeper = Keeper.UNSTICK_ALWAYS if limit.source == limits.GIVEN else Keeper.UNSTICK
    own = limits.named(state.config.limits, child.model, "subagent")
    if renews := state.config.limits.renew and limit == own:
        if state.servers[child.server].lack(Ability.SEE_PROGRESS):
            return None
        limit = limits.stretched(limit, patience.of_turn(state, child), _attempt(state, child))
        started = max(started, progress.renewed_at(state, child, now))
    at = _runs_out(state, child, started, limit, now, running_since=child.turn.started)
    return Deadline(
        "subagent", at, started, limit, "subagent", keeper, _paused(child), call=call, renews=renews
    )


def _attempt(state: State, session: Session) -> int:
    return max(each.saved.attempt for each in (session, *state.ancestors(session)))


def _turn_deadline(state: State, session: Session, now: float) -> Deadline | None:
    if session.parent or not session.turn:
        return None
    limit = limits.named(state.config.limits, session.model, "turn")
    started = session.turn.started
    if session.turn.continues and session.saved.prompted_at is not None:
        started = session.saved.prompted_at
    at = _runs_out(state, session, started, limit, now, is_turn=True)
    return Deadline("turn", at, started, limit, "turn", paused=_paused(session))


def _step_deadline(
    state: State, session: Session, turn: Turn, lifts: list[float], now: float
) -> Deadline | None:
    if state.servers[session.server].lack(Ability.SEE_PROGRESS):
        return None
    limit = plain = limits.named(state.config.limits, session.model, "step")
    counted_from, stops = max(turn.step.started, turn.timed_return), None
    if renews := state.config.limits.renew:
        limit = limits.stretched(limit, patience.of_turn(state, session), _attempt(state, session))
        counted_from = max(counted_from, progress.step_renewed_at(state, session, turn, now))
        stops = stuck_command(state, session)
    base = _runs_out(state, session, counted_from, limit, now, running_since=turn.step.started)
    lift = max(lifts, default=-inf)
    return Deadline(
        "step",
        max(base, lift),
        counted_from,
        limit,
        f"step {turn.step.number}",
        paused=_paused(session),
        patience=max(plain.seconds, 10) if lift >= base - 1 else 0,
        renews=renews,
        stops=stops,
    )


def stuck_command(state: State, session: Session) -> Call | None:
    """The command to stop alone, should its quiet turn run out of time."""
    call = quiet_commands.holding_up(session)
    if not call or call.rests or state.servers[session.server].lack(Ability.STOP_COMMAND):
        return None
    return call


def _subagent_ends(state: State, session: Session, turn: Turn, now: float) -> list[float]:
    calls = [call for call in turn.blocking if call.kind is CallKind.SUBAGENT]
    if not calls:
        return []
    ends = [d.at for c in state.children(session) if (d := subagent_deadline(state, c, now))]
    if ends:
        return ends
    own = ((call, limits.for_subagent(state.config.limits, session.model, call)) for call in calls)
    return [_runs_out(state, session, call.started, limit, now) for call, limit in own]


def _tool_deadline(state: State, session: Session, call: Call, now: float) -> Deadline | None:
    limit = limits.for_tool(state.config.limits, call)
    if limit is None or call.kind is CallKind.WAIT:
        return None
    started = call.timer.started if call.timer else call.started
    at = _runs_out(state, session, started, limit, now, running_since=call.started)
    return Deadline("call", at, started, limit, _subject(call), paused=_paused(session), call=call)


def _timer(session: Session, call: Call, now: float) -> Deadline | None:
    """The timer that runs outside Unstick, or an estimate of it."""
    name: LimitName = "wait" if call.kind is CallKind.WAIT else "call"
    source = limits.GIVEN if limits.has_own_timeout(call) else "the default timeout"
    if timer := call.timer:
        at = inf if timer.ends_at is None else timer.ends_at
        limit = limits.Limit(0 if at == inf else at - timer.started, source)
        keeper = Keeper.PLUGIN if timer.movable else Keeper.RUNTIME
        return Deadline(
            name,
            at,
            timer.started,
            limit,
            _subject(call),
            keeper,
            call=call,
            detaches=timer.detaches,
        )
    seconds = call.default_timeout if call.timeout is None else call.timeout
    if seconds is None:
        return None
    # A runtime's timer starts once the call's ask is answered.
    waited = session.saved.paused_between(call.started, now)
    return Deadline(
        name,
        call.started + waited + seconds if seconds > 0 else inf,
        call.started,
        limits.Limit(seconds, source),
        _subject(call),
        Keeper.RUNTIME,
        paused=_paused(session),
        estimated=True,
        call=call,
    )


def _kept_elsewhere(turn: Turn, name: TimerName, timer: Timer) -> Deadline:
    at = inf if timer.ends_at is None else timer.ends_at
    limit = limits.Limit(0 if at == inf else at - timer.started, "its program's own limit")
    subject = f"step {turn.step.number}" if name == "step" else name
    keeper = Keeper.PLUGIN if timer.movable else Keeper.RUNTIME
    return Deadline(name, at, timer.started, limit, subject, keeper)


def _runs_out(
    state: State,
    session: Session,
    start: float,
    limit: limits.Limit,
    now: float,
    *,
    running_since: float | None = None,
    is_turn: bool = False,
) -> float:
    if limit.seconds <= 0:
        return inf
    saved = session.saved
    at = start + limit.seconds + saved.paused_between(start, now)
    contact = state.servers[session.server].grace_from
    grace = ExtraTime(contact, contact + limits.for_model(state.config.limits, session.model).grace)
    since = start if running_since is None else running_since
    for extra in (grace, *saved.reprieves):
        if since <= extra.at and (extra.lifts_turn or not is_turn):
            if extra.until is None:
                return inf
            at = max(at, extra.until + saved.paused_between(extra.at, now))
    return at


def _paused(session: Session) -> bool:
    return session.saved.paused_since is not None


def _subject(call: Call) -> str:
    return f"`{one_line(call.label, 80)}`"
