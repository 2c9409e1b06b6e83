"""Merge a poll of a server with what its stream has shown.

A poll takes time, and the stream runs on meanwhile. So where the stream has spoken of a
session since the poll began, the stream is right; everywhere else the poll is, and a
difference means that the stream missed something.
"""

import math
from collections.abc import Sequence

from unstick._core.model import events as e
from unstick._core.model.asks import Ask
from unstick._core.model.size_caps import SAME_MOMENT
from unstick._core.model.state import Answers, Server, Session, State
from unstick._core.model.turn import Turn
from unstick._core.update import calls, merge_turn, ownership, pending_asks, sessions, turns


def merge(state: State, server: Server, poll: e.Poll, began: float, now: float) -> bool:
    """Merge a poll that `began` at that time. True if the stream had missed something."""
    if state.servers.get(server.id) is not server:
        return False
    if began > now:  # the clock was set back meanwhile, so nothing is known to be older than it
        began = -math.inf
    missed = False
    for session_id, replay in poll.sessions.items():
        if session := ownership.session_for(state, server, session_id, now):
            missed |= _merge_session(state, server, session, replay, began, now)
    for session in state.sessions.values():
        accounted_for = session.id in poll.sessions or session.id in poll.unread
        if session.turn and not accounted_for and ownership.runs_on(session, server):
            missed |= _end(
                state, server, session, e.TurnEnded(session.id, e.Outcome.INTERRUPTED), began, now
            )
    return _merge_asks(state, server, poll, began, now) or missed


def _merge_session(
    state: State,
    server: Server,
    session: Session,
    replay: Sequence[e.SessionEvent],
    began: float,
    now: float,
) -> bool:
    told, before = Session(session.id, server.id, now), session.account.totals
    first_sight = session.last_turn is None and session.seen_at >= began
    for event in replay:
        if isinstance(event, e.SessionSeen):
            sessions.describe(state, session, event, now)
        else:
            turns.advance(told, event, state.config.limits, now)
    if told.last_turn and not any(isinstance(x, e.TurnStarted) and x.spent_before for x in replay):
        # How much of an old session's total this turn spent is unknown, so none of it counts.
        unknown = (first_sight or not server.in_contact) and not session.parent
        told.last_turn.spent_before = session.account.totals if unknown else before
    if session.stopped_at >= began:
        return False
    if (
        not told.turn
        and session.changed_at < began
        and ownership.leave(state, server, session, now)
    ):
        return False
    if not ownership.claim(state, server, session, running=bool(told.turn)):
        return False
    state.changed.add(session.id)
    if session.changed_at < began:
        _merge_detached(session, told, now)
    session.compactions = max(session.compactions, told.compactions, key=len)
    if told.turn is None:
        return _merge_idle(state, server, session, told, began, now)
    if session.turn and session.changed_at >= began and session.turn.read:
        return False
    if session.turn is None or _is_later_turn(told.turn, session.turn):
        _take_turn(session, told)
        running = told.turn.calls.values()
        told.turn.calls = {c.id: c for c in running if not session.has_returned(c.id, c.started)}
        missed = True
    else:
        both = merge_turn.Merge(session, session.turn, told, told.turn, state.config.limits, now)
        missed = merge_turn.merge(both) and session.changed_at < began
    for call_id, when in told.returned.items():
        calls.remember_returned(session, call_id, when)
    for call_id in session.turn.calls if session.turn else ():
        session.returned.pop(call_id, None)
    pending_asks.expire(state, session, now)
    return missed


def _merge_detached(session: Session, told: Session, now: float) -> None:
    session.detached = {key: session.detached.get(key, call) for key, call in told.detached.items()}
    for key, call in told.detached.items():
        if call.output:
            calls.see_output(session, session.detached[key], call.output, now)


def _merge_idle(
    state: State, server: Server, session: Session, told: Session, began: float, now: float
) -> bool:
    last = told.last_turn
    if turn := session.turn:
        ended = e.TurnEnded(session.id, e.Outcome.INTERRUPTED)  # nobody has told how
        if last and (end := last.end) and session.changed_at < began:
            if not server.in_contact and _is_later_turn(last, turn):
                _take_turn(session, told)
                pending_asks.expire(state, session, now)
                return True
            turn.words = last.words if last.last_words else turn.words
            at = min(now, max(end.at, turn.progress_at))
            ended = e.TurnEnded(
                session.id,
                end.outcome,
                end.error,
                at,
                end.resets_at,
                end.resumes,
                end.context_full,
                end.wakes,
            )
        return _end(state, server, session, ended, began, now)
    known = session.last_turn
    over = known.end if known else None
    if last and (over is None or over.presumed or last.started > over.at + SAME_MOMENT):
        _take_turn(session, told)
    elif last and known and not known.last_words and last.started >= known.started - SAME_MOMENT:
        known.words = last.words
    return False


def _end(
    state: State, server: Server, session: Session, ended: e.TurnEnded, began: float, now: float
) -> bool:
    if session.changed_at >= began or ownership.leave(state, server, session, now):
        return False
    turns.advance(session, ended, state.config.limits, now)
    pending_asks.expire(state, session, now)
    state.changed.add(session.id)
    return True


def _take_turn(session: Session, told: Session) -> None:
    session.last_turn, session.output = told.last_turn, told.output
    if told.last_turn:
        told.last_turn.read = True
        session.answers = session.answers if told.last_turn.continues else Answers()


def _is_later_turn(told: Turn, live: Turn) -> bool:
    return merge_turn.is_later_step(told, live) and told.started > live.step.started + SAME_MOMENT


def _merge_asks(state: State, server: Server, poll: e.Poll, began: float, now: float) -> bool:
    missed = False
    for ask in poll.asks:
        session = state.sessions.get(ask.session)
        if (
            session
            and ownership.runs_on(session, server)
            and _still_pending(state, session, ask, began, now)
        ):
            missed |= ask.id not in state.asks
            pending_asks.open_ask(state, server, session, ask, now)
    listed = {ask.id for ask in poll.asks}
    for pending in list(state.asks.values()):
        session = state.sessions[pending.ask.session]
        gone = pending.ask.id not in listed and session.id not in poll.asks_unread
        if gone and pending.server == server.id and pending.seen_at < began:
            pending_asks.close_ask(state, pending.ask.id, now, answered=True)
            missed = True
    return missed


def _still_pending(state: State, session: Session, ask: Ask, began: float, now: float) -> bool:
    """Some servers go on listing an ask whose turn was cancelled."""
    if pending_asks.is_over(session, ask, ask.at):
        return False
    closed = state.closed_asks.get(ask.id)
    if closed is None:
        return True
    # A poll that is newer than the close, of the same turn, overrules it: no ask is lost.
    turn = session.turn
    same_turn = not turn or ask.call in turn.calls or turn.started < closed.at
    return closed.reply is None and same_turn and not began <= closed.at <= now
