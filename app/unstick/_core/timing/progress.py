"""When a session, a command or a whole tree last showed a sign of life."""

from math import inf

from unstick._core import repetition
from unstick._core.model.events import CallKind
from unstick._core.model.state import Session, State
from unstick._core.model.turn import Call, Turn
from unstick._core.timing import limits


def turn_alive_at(state: State, session: Session, turn: Turn, *, rests: bool = True) -> float:
    """Of the session itself. `rests`: a command that sleeps or polls counts as alive."""
    ends = (child.last_turn.ended_at for child in state.children(session) if child.last_turn)
    retry = turn.retry.next_at if turn.retry else 0
    rested = (call.rested_at for call in turn.blocking if rests)
    return max(turn.progress_at, turn.unseen_until, retry, *filter(None, ends), *rested)


def call_alive_at(session: Session, call: Call) -> float:
    """Of one command. While its model is at work, that may yet answer it."""
    own = call.progress_at if call.rests else max(call.progress_at, call.rested_at)
    if (turn := session.turn) and not call.background:
        return max(own, turn.step.started, turn.step.wrote_at)
    return own


def quiet_since(session: Session, alive_at: float) -> float:
    """The start of a silence, moved on by the time in it that nobody could observe."""
    return alive_at + session.unobserved_since(alive_at)


def step_renewed_at(state: State, session: Session, turn: Turn, now: float) -> float:
    """What a step's limit counts from. Repeated calls start new steps, so only text loops here."""
    loop = repetition.of_turn(turn)
    own = loop.since if loop and loop.what == "text" else _rested(state, session, turn, now)
    return max(turn.step.started, min(own, now), _below(state, session, now))


def renewed_at(state: State, session: Session, now: float) -> float:
    """The last progress in the session or below it. A repeat within a loop is none."""
    return max(_own(state, session, now), _below(state, session, now))


def _below(state: State, session: Session, now: float) -> float:
    if session.id not in state.child_ids:
        return 0.0
    return max(_own(state, each, now) for each in state.tree(session)[:-1])


def _own(state: State, session: Session, now: float) -> float:
    if not (turn := session.turn):
        return (session.last_turn and session.last_turn.ended_at) or 0.0
    if loop := repetition.of_turn(turn):
        return loop.since
    expected = (_expected_until(state, session, call) for call in turn.blocking)
    return min(now, max([_rested(state, session, turn, now), *expected]))


def _rested(state: State, session: Session, turn: Turn, now: float) -> float:
    if any(call.rests for call in turn.blocking):
        return now
    if (hung := turn.step.hung_since) is not None and turn.progress_at <= hung:
        return max(hung, turn.unseen_until)
    return turn_alive_at(state, session, turn)


def _expected_until(state: State, session: Session, call: Call) -> float:
    """Silence is no trouble within a wait, or within the time that a call was expressly given."""
    if call.kind is CallKind.SUBAGENT:
        return 0.0
    waits = call.kind is CallKind.WAIT or call.wait
    if call.timer and (waits or limits.has_own_timeout(call)):
        return inf if call.timer.ends_at is None else call.timer.ends_at
    by_tool = limits.for_tool(state.config.limits, call)
    seconds = by_tool.seconds if by_tool else call.timeout
    return 0.0 if seconds is None else call.started + (seconds or inf)
