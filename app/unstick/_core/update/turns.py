"""Fold the events of a turn into its session: steps, progress, calls and retries."""

import json
from dataclasses import replace

from unstick._core.api.rows import SpanKind, SpanRow
from unstick._core.model import events as e
from unstick._core.model.config import Limits
from unstick._core.model.size_caps import (
    MAX_CALLS,
    MAX_LABEL,
    MAX_LAST_WORDS,
    MAX_OUTPUT,
    SAME_MOMENT,
)
from unstick._core.model.state import Call, Repeat, Session, Turn
from unstick._core.text import clip, storable
from unstick._core.timing.limits import is_timed

SILENCE = 10.0  # a gap in progress at least this long is drawn on the timeline
BUSY_CPU_PERCENT = 2.0  # above what a process that only polls or waits uses


def advance(session: Session, event: e.SessionEvent, limits: Limits, now: float) -> bool:
    """Apply one event. True if it changed the turn's shape, and not just its progress."""
    at = getattr(event, "at", None)
    when = now if at is None else at
    turn = session.turn
    if isinstance(event, e.TurnStarted):
        last = session.last_turn
        if turn or (last and last.started >= when and last.started <= now and at is not None):
            return False
        session.turn_before = last
        session.last_turn = Turn(
            when,
            when,
            when,
            model_since=when,
            continues=event.by_agent,
            spent_before=event.spent_before or session.account.totals,
        )
        if last and last.token.startswith(session.last_turn.token):  # in the same millisecond
            session.last_turn.token = f"{last.token}+"
        if not event.by_agent:
            session.answers = Repeat()
        session.output = ""
        return True
    if isinstance(event, e.CallEnded):
        if session.detached.pop(event.call, None):
            remember_returned(session, event.call, when)
            return True
        return _end_call(session, event, limits, when)
    if isinstance(event, e.CallSeen) and (event.detached or event.call in session.detached):
        return _see_detached(session, event, when, now)
    if isinstance(event, e.ProcessesSampled) and (call := session.calls.get(event.call)):
        call.processes = event.processes
        if sum(process.cpu_percent for process in event.processes) >= BUSY_CPU_PERCENT:
            call.progress_at = now
            if turn and call.id in turn.calls:
                _note_progress(turn, now)
        return False
    if isinstance(event, e.Said):
        last = session.last_turn
        if last and event.text.strip() and when >= last.started - SAME_MOMENT:
            last.last_words = _ending(event.text)
        return False
    if isinstance(event, e.Compacted):
        session.compactions = tuple(sorted({*session.compactions, when})[-3:])
        return True
    if turn is None:
        if isinstance(event, e.TurnEnded) and session.last_turn is None:
            session.last_turn = Turn(when, when, when)
            _end_turn(session.last_turn, event, when)
            return True
        return False
    match event:
        case e.Progressed():
            return progress(session, turn, event, when)
        case e.TurnEnded() if when >= turn.started - SAME_MOMENT or when > now - SAME_MOMENT:
            _end_turn(turn, event, when)
            _count_answer(session, turn)
        case e.PhaseChanged():
            return _change_phase(turn, event, when)
        case e.TimersSeen() if event.timers != turn.timers:
            turn.timers = event.timers
        case e.SilenceUnproven():
            turn.unseen_until = max(turn.unseen_until, when)
            return False
        case e.StepStarted():
            return _start_step(session, turn, event, when)
        case e.CallSeen():
            changed = _see_call(session, turn, event, when)
            if event.output is not None and (call := turn.calls.get(event.call)):
                see_output(turn, call, event.output, now)
            return changed
        case e.RetryScheduled() if not turn.retry or event.next_at > turn.retry.next_at:
            error = clip(event.error, MAX_LABEL)
            turn.retry = replace(event, error=error, at=when)
            turn.provider_error, turn.doing = error, ""
            turn.spans.append(span_row("retry", error, when, event.next_at))
        case _:
            return False
    return True


def progress(session: Session, turn: Turn, event: e.Progressed, when: float) -> bool:
    """The hot path. True if this is the first content after a wait, or of another kind."""
    before, silent = turn.doing, when - turn.progress_at >= SILENCE
    _note_progress(turn, when)
    turn.doing = "thinking" if event.thinking else "writing"
    news = silent or turn.doing != before
    if turn.retry and turn.retry.at is not None and when >= turn.retry.at:
        turn.retry = None
    output = session.output + event.text
    session.output = output if len(output) < 2 * MAX_OUTPUT else output[-MAX_OUTPUT:]
    return news


def span_row(kind: SpanKind, label: str, start: float, end: float | None) -> SpanRow:
    return {"kind": kind, "label": clip(label, 200), "start_at": start, "end_at": end}


def call_span(call: Call, end: float | None) -> SpanRow:
    kind: SpanKind = "subagent" if call.kind is e.CallKind.SUBAGENT else "tool"
    return span_row(kind, call.label, call.started, end)


def is_blocked(turn: Turn) -> bool:
    """Whether all that it is doing is waiting for subagents or waits."""
    calls = turn.blocking
    kinds = (e.CallKind.SUBAGENT, e.CallKind.WAIT)
    return bool(calls) and all(call.kind in kinds or call.wait for call in calls)


def _note_progress(turn: Turn, when: float) -> None:
    if when > turn.progress_at:
        if when - turn.progress_at >= SILENCE and not turn.retry and not is_blocked(turn):
            turn.spans.append(span_row("silence", "silent", turn.progress_at, when))
        turn.progress_at = when


def _close_model_span(turn: Turn, when: float) -> None:
    if turn.model_since is not None:
        turn.spans.append(span_row("model", "model", turn.model_since, max(when, turn.model_since)))
        turn.model_since = None


def _end_turn(turn: Turn, event: e.TurnEnded, when: float) -> None:
    _note_progress(turn, when)
    _close_model_span(turn, when)
    turn.spans.extend(call_span(call, when) for call in turn.calls.values())
    turn.calls = {}
    turn.retry = None
    turn.outcome, turn.error, turn.ended_at = event.outcome, clip(event.error, MAX_LABEL), when
    turn.phase, turn.resets_at, turn.resumes = None, event.resets_at, event.resumes
    turn.context_full, turn.wakes = event.context_full, event.wakes


def _ending(text: str) -> str:
    text = storable(text[-2 * MAX_LAST_WORDS :]).strip()
    return text if len(text) <= MAX_LAST_WORDS else "…" + text[1 - MAX_LAST_WORDS :]


def _count_answer(session: Session, turn: Turn) -> None:
    """An answer that follows new work is no repeat, however it is worded."""
    work, answer = hash((turn.repeat.fingerprint, turn.repeat.result)), hash(turn.last_words)
    if (session.answers.fingerprint, session.answers.result) != (work, answer):
        session.answers = Repeat(work, answer, turn.last_words, 0, turn.distinct_calls)
    session.answers.count += bool(turn.last_words)


def _change_phase(turn: Turn, event: e.PhaseChanged, when: float) -> bool:
    name, old = clip(event.name, MAX_LABEL), turn.phase
    told = name, event.visible, clip(event.subject, MAX_LABEL)
    is_known = told == (old.name, old.visible, old.subject) if old else not name
    if is_known or when < turn.step_started - SAME_MOMENT:
        return False
    _note_progress(turn, when)
    turn.phase = (
        replace(event, name=name, at=when, subject=clip(event.subject, MAX_LABEL)) if name else None
    )
    return True


def _start_step(session: Session, turn: Turn, event: e.StepStarted, when: float) -> bool:
    if turn.step_stamp is None:
        if when < turn.started - SAME_MOMENT:
            return False
        turn.step = event.number or 1
    elif when == turn.step_stamp or when <= turn.step_started:
        return False
    else:
        _close_model_span(turn, when)
        turn.step = event.number or turn.step + 1
        turn.provider_error = ""
        session.output += "" if session.output[-1:] in ("", "\n") else "\n"
    _note_progress(turn, when)
    turn.step_started = turn.step_stamp = turn.model_since = when
    turn.doing, turn.phase = "", None
    if (retry := turn.retry) and when >= (retry.at or 0 if retry.at_the_latest else retry.next_at):
        turn.retry = None
    for call in turn.blocking:
        if call.started < when - SAME_MOMENT:  # its end was missed
            _retire(session, turn, call, when)
    return True


def _see_call(session: Session, turn: Turn, event: e.CallSeen, when: float) -> bool:
    call = turn.calls.get(event.call)
    new = call is None
    if call is None:
        if session.has_returned(event.call, event.at) or len(turn.calls) >= MAX_CALLS:
            return False
        _note_progress(turn, when)
        _close_model_span(turn, when)
        session.returned.pop(event.call, None)
        call = turn.calls[event.call] = Call(event.call, when)
        turn.retry = turn.phase = None
    elif event.at is not None and event.at >= turn.step_started - SAME_MOMENT:
        call.started = min(call.started, event.at)
    before = (call.kind, call.timer, call.child, call.background, call.wait is None)
    _describe_call(call, event)
    if event.arguments is not None:
        call.fingerprint = hash(
            (call.tool, json.dumps(event.arguments, sort_keys=True, default=str))
        )
        call.arguments = event.arguments if call.kind is e.CallKind.WAIT else {}
    if event.timer and (event.timer.movable or not (call.timer and call.timer.movable)):
        call.timer = event.timer
    if wait := event.wait:
        call.wait = e.WaitProgress(
            clip(wait.reason, MAX_LABEL), clip(wait.detail, MAX_LABEL), wait.fraction
        )
        _note_progress(turn, when)
        if not wait.reason:
            call.wait = None
    return new or before != (call.kind, call.timer, call.child, call.background, call.wait is None)


def _describe_call(call: Call, event: e.CallSeen) -> None:
    for name in ("kind", "timeout", "default_timeout", "child", "pid", "background"):
        if (value := getattr(event, name)) is not None:
            setattr(call, name, value)
    if event.tool is not None:
        call.tool = clip(event.tool, MAX_LABEL)
    if event.summary is not None:
        call.summary = clip(event.summary, MAX_LABEL)


def _see_detached(session: Session, event: e.CallSeen, when: float, now: float) -> bool:
    call = session.detached.get(event.call)
    new = call is None
    if call is None:
        if len(session.detached) >= MAX_CALLS:
            return False
        if (turn := session.turn) and (call := turn.calls.get(event.call)):
            _retire(session, turn, call, now)
        call = session.detached[event.call] = call or Call(event.call, when)
        call.progress_at, call.timer = now, None  # its silence until now was not observed
    _describe_call(call, event)
    call.background = True
    call.meant = call.meant if event.background is None else event.background
    if event.output is not None:
        see_detached_output(call, event.output, now)
    return new


def see_detached_output(call: Call, output: str, now: float) -> None:
    if (tail := storable(output[-MAX_OUTPUT:])) != call.output:
        call.output, call.progress_at = tail, now


def see_output(turn: Turn, call: Call, output: str, when: float) -> None:
    tail = storable(output[-MAX_OUTPUT:])
    if tail != call.output:
        call.output = tail
        _note_progress(turn, when)


def _end_call(session: Session, event: e.CallEnded, limits: Limits, when: float) -> bool:
    turn = session.turn
    call = turn.calls.get(event.call) if turn else None
    if not turn or not call:
        remember_returned(session, event.call, when)
        return False
    if when < call.started - SAME_MOMENT:  # a repeat, from an earlier call with its id
        return False
    _note_progress(turn, when)
    _retire(session, turn, call, when)
    turn.timed_out |= event.timed_out
    if is_timed(call, limits) and not call.background:
        turn.timed_return = max(turn.timed_return, when)
    result = hash(event.result)
    if (turn.repeat.fingerprint, turn.repeat.result) != (call.fingerprint, result):
        turn.repeat = Repeat(call.fingerprint, result, call.label)
        turn.distinct_calls += 1
    if call.fingerprint:
        turn.repeat.count += 1
    if call.kind is e.CallKind.SHELL:
        shown = f"\n$ {call.summary}\n{event.result[-MAX_OUTPUT:] or call.output}\n"
        session.output = (session.output + shown)[-MAX_OUTPUT:]
    return True


def _retire(session: Session, turn: Turn, call: Call, when: float) -> None:
    del turn.calls[call.id]
    turn.spans.append(call_span(call, when))
    remember_returned(session, call.id, max(when, call.started))


def remember_returned(session: Session, call_id: str, when: float) -> None:
    session.returned[call_id] = max(when, session.returned.get(call_id, when))
    if len(session.returned) > MAX_CALLS:
        del session.returned[next(iter(session.returned))]
