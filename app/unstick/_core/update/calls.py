"""Fold the events of tool calls into their session. Each returns True if its shape changed."""

from unstick._core import loops, spinners
from unstick._core.model import events as e
from unstick._core.model.config import Limits
from unstick._core.model.size_caps import MAX_CALLS, MAX_LABEL, MAX_OUTPUT, SAME_MOMENT
from unstick._core.model.state import Session
from unstick._core.model.turn import Call, Turn
from unstick._core.text import clip, storable
from unstick._core.timing.limits import is_timed
from unstick._core.update.timeline import call_span, close_model_span, note_progress

_AS_GIVEN = (
    "kind",
    "timeout",
    "default_timeout",
    "child",
    "pid",
    "background",
    "interactive",
    "may_serve",
)


def see(session: Session, event: e.CallSeen, when: float, now: float) -> bool:
    if event.detached or event.call in session.detached:
        changed = _see_detached(session, event, when, now)
    elif turn := session.turn:
        changed = _see_in_turn(session, turn, event, when)
    else:
        return False
    if event.output is not None and (call := session.calls.get(event.call)):
        see_output(session, call, event.output, now)
    return changed


def see_output(session: Session, call: Call, output: str, now: float) -> None:
    if (tail := storable(output[-MAX_OUTPUT:])) != call.output:
        before, call.output = call.output, tail
        if not spinners.is_redraw(before, tail):
            call.blocker = None
            _note_life(session, call, now)


def sample(session: Session, event: e.ProcessesSampled, now: float) -> bool:
    if call := session.calls.get(event.call):
        call.processes, call.blocker = event.processes, event.blocker
        if event.active:
            _note_life(session, call, now)
        if call.rests:
            call.rested_at = now
    return False  # Unstick's own finding says nothing of whether a poll is out of date


def end(session: Session, event: e.CallEnded, limits: Limits, when: float) -> bool:
    if session.detached.pop(event.call, None):
        remember_returned(session, event.call, when)
        return True
    turn = session.turn
    call = turn.calls.get(event.call) if turn else None
    if not turn or not call:
        remember_returned(session, event.call, when)
        return False
    if when < call.started - SAME_MOMENT:  # a repeat, from an earlier call with its id
        return False
    note_progress(turn, when)
    retire(session, turn, call, when)
    turn.timed_out |= event.timed_out
    if is_timed(call, limits) and not call.background:
        turn.timed_return = max(turn.timed_return, when)
    turn.trail.called(
        call.fingerprint,
        call.kind,
        call.label,
        event.result,
        step=turn.step.number,
        started=call.started,
        ended=when,
        slept=bool(call.rested_at),
    )
    if call.kind is e.CallKind.SHELL:
        shown = f"\n$ {call.summary}\n{event.result[-MAX_OUTPUT:] or call.output}\n"
        session.output = (session.output + shown)[-MAX_OUTPUT:]
    return True


def retire(session: Session, turn: Turn, call: Call, when: float) -> None:
    del turn.calls[call.id]
    turn.timeline.spans.append(call_span(call, when))
    remember_returned(session, call.id, max(when, call.started))


def remember_returned(session: Session, call_id: str, when: float) -> None:
    session.returned[call_id] = max(when, session.returned.get(call_id, when))
    if len(session.returned) > MAX_CALLS:
        del session.returned[next(iter(session.returned))]


def _note_life(session: Session, call: Call, now: float) -> None:
    call.progress_at = max(call.progress_at, now)
    turn = None if call.id in session.detached else session.turn
    # With no call to block it, the turn waits for its model. A server's log must not hide that.
    if turn and (turn.blocking or call.kind is not e.CallKind.SHELL):
        note_progress(turn, now)


def _see_in_turn(session: Session, turn: Turn, event: e.CallSeen, when: float) -> bool:
    call = turn.calls.get(event.call)
    before = call and _shape(call)
    if call is None:
        if session.has_returned(event.call, event.at) or len(turn.calls) >= MAX_CALLS:
            return False
        note_progress(turn, when)
        close_model_span(turn, when)
        session.returned.pop(event.call, None)
        call = turn.calls[event.call] = Call(event.call, when, progress_at=when)
        turn.retry = turn.phase = None
    elif event.at is not None and event.at >= turn.step.started - SAME_MOMENT:
        call.started = min(call.started, event.at)
    _describe(call, event)
    if event.arguments is not None:
        call.fingerprint = loops.fingerprint(call.tool, call.kind, event.arguments)
        call.arguments = event.arguments if call.kind is e.CallKind.WAIT else {}
    if event.timer and (event.timer.movable or not (call.timer and call.timer.movable)):
        call.timer = event.timer
    if event.wait:
        _note_life(session, call, when)
    return before != _shape(call)


def _shape(call: Call) -> tuple[object, ...]:
    return call.kind, call.timer, call.child, call.background, call.wait is None


def _describe(call: Call, event: e.CallSeen) -> None:
    for name in _AS_GIVEN:
        if (value := getattr(event, name)) is not None:
            setattr(call, name, value)
    for name in ("tool", "summary", "mcp"):
        if (text := getattr(event, name)) is not None:
            setattr(call, name, clip(text, MAX_LABEL))
    if wait := event.wait:
        reason, detail = clip(wait.reason, MAX_LABEL), clip(wait.detail, MAX_LABEL)
        call.wait = e.WaitProgress(reason, detail, wait.fraction) if reason else None


def _see_detached(session: Session, event: e.CallSeen, when: float, now: float) -> bool:
    call = session.detached.get(event.call)
    new = call is None
    if call is None:
        if len(session.detached) >= MAX_CALLS:
            return False
        if (turn := session.turn) and (call := turn.calls.get(event.call)):
            retire(session, turn, call, now)
        # The silence of one that was not known until now was not observed.
        call = session.detached[event.call] = call or Call(event.call, when, progress_at=now)
        call.timer = None
    _describe(call, event)
    if event.wait:
        _note_life(session, call, now)
    call.background = True
    call.meant = call.meant if event.background is None else event.background
    return new
