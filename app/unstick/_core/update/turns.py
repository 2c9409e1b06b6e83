"""Fold the events of a turn into its session, with one function for each.

Each returns True if it changed the turn's shape, and not just its progress.
"""

from dataclasses import replace

from unstick._core.last_words import words_of
from unstick._core.model import events as e
from unstick._core.model.config import Limits
from unstick._core.model.size_caps import MAX_LABEL, MAX_OUTPUT, SAME_MOMENT
from unstick._core.model.state import Answers, Session
from unstick._core.model.turn import End, Step, Timeline, Turn
from unstick._core.text import clip
from unstick._core.update import calls
from unstick._core.update.timeline import (
    SILENCE,
    call_span,
    close_model_span,
    note_progress,
    span_row,
)

_GAVE_UP_AFTER = 120.0  # a retry after this much silence is the agent's own timeout, not a refusal


def advance(session: Session, event: e.SessionEvent, limits: Limits, now: float) -> bool:
    at = getattr(event, "at", None)
    when = now if at is None else at
    match event:
        case e.TurnStarted():
            return _start(session, event, when, now)
        case e.TurnEnded():
            return _end(session, event, when, now)
        case e.CallSeen():
            return calls.see(session, event, when, now)
        case e.CallEnded():
            return calls.end(session, event, limits, when)
        case e.ProcessesSampled():
            return calls.sample(session, event, now)
        case e.Said():
            return _say(session, event, when)
        case e.Compacted():
            session.compactions = tuple(sorted({*session.compactions, when})[-3:])
            return True
    return session.turn is not None and _advance_running(session, session.turn, event, when)


def _advance_running(session: Session, turn: Turn, event: e.SessionEvent, when: float) -> bool:
    match event:
        case e.Progressed():
            return progress(session, turn, event, when)
        case e.StepStarted():
            return _start_step(session, turn, event, when)
        case e.PhaseChanged():
            return _change_phase(turn, event, when)
        case e.RetryScheduled():
            return _schedule_retry(turn, event, when)
        case e.StopBlocked():
            return _send_back(turn, event, when)
        case e.TimersSeen() if event.timers != turn.timers:
            turn.timers = event.timers
            return True
        case e.SilenceUnproven():
            turn.unseen_until = max(turn.unseen_until, when)
    return False


def progress(session: Session, turn: Turn, event: e.Progressed, when: float) -> bool:
    """The hot path. True if this is the first content after a wait, or of another kind."""
    step = turn.step
    before, silent = step.doing, when - turn.progress_at >= SILENCE
    note_progress(turn, when)
    step.doing, step.wrote_at = "thinking" if event.thinking else "writing", when
    if turn.retry and turn.retry.at is not None and when >= turn.retry.at:
        turn.retry = None
    turn.trail.wrote(event.text, when)
    output = session.output + event.text
    session.output = output if len(output) < 2 * MAX_OUTPUT else output[-MAX_OUTPUT:]
    return silent or step.doing != before


def _start(session: Session, event: e.TurnStarted, when: float, now: float) -> bool:
    last = session.last_turn
    if session.turn or (last and when <= last.started <= now and event.at is not None):
        return False
    turn = Turn(when, Step(when), when, timeline=Timeline(model_since=when))
    turn.continues = event.by_agent
    turn.spent_before = event.spent_before or session.account.totals
    if last and last.token.startswith(turn.token):  # in the same millisecond
        turn.token = f"{last.token}+"
    session.turn_before, session.last_turn, session.output = last, turn, ""
    if not event.by_agent:
        session.answers = Answers()
    return True


def _end(session: Session, event: e.TurnEnded, when: float, now: float) -> bool:
    if session.last_turn is None:
        session.last_turn = Turn(when, Step(when), when)
    turn = session.turn
    if not turn or (when < turn.started - SAME_MOMENT and when <= now - SAME_MOMENT):
        return False
    error, wakes = clip(event.error, MAX_LABEL), event.wakes
    wakes = wakes and replace(wakes, what=clip(wakes.what, MAX_LABEL))
    close(
        turn,
        End(event.outcome, when, error, event.resets_at, event.resumes, event.context_full, wakes),
    )
    _count_answer(session, turn)
    return True


def close(turn: Turn, end: End) -> None:
    note_progress(turn, end.at)
    close_model_span(turn, end.at)
    turn.timeline.spans.extend(call_span(call, end.at) for call in turn.calls.values())
    turn.calls, turn.retry, turn.phase, turn.end = {}, None, None, end


def _count_answer(session: Session, turn: Turn) -> None:
    """An answer that follows new work is no repeat, however it is worded."""
    answers, words = session.answers, turn.last_words
    if (answers.work, answers.words) != (turn.trail.latest, words):
        answers = Answers(turn.trail.latest, words, 0, turn.trail.novelties)
    session.answers = replace(answers, count=answers.count + bool(words))


def _say(session: Session, event: e.Said, when: float) -> bool:
    last = session.last_turn
    if last and event.text.strip() and when >= last.started - SAME_MOMENT:
        last.words = words_of(event.text)
    return False


def _send_back(turn: Turn, event: e.StopBlocked, when: float) -> bool:
    if when <= turn.sent_back_at:
        return False
    turn.sent_back_at = when
    turn.trail.sent_back(clip(event.reason, MAX_LABEL), when)
    return True


def _schedule_retry(turn: Turn, event: e.RetryScheduled, when: float) -> bool:
    if turn.retry and event.next_at <= turn.retry.next_at:
        return False
    error = clip(event.error, MAX_LABEL)
    waited_from = max(turn.progress_at, turn.retry.next_at if turn.retry else 0)
    if when - waited_from < _GAVE_UP_AFTER or event.next_at - when >= _GAVE_UP_AFTER:
        turn.step.hung_since = None  # the provider answered, and waiting for it is no hang
    elif turn.step.hung_since is None or turn.progress_at > turn.step.hung_since:
        turn.step.hung_since = waited_from
    turn.retry = replace(event, error=error, at=when)
    turn.step.provider_error, turn.step.doing = error, ""
    turn.timeline.spans.append(span_row("retry", error, when, event.next_at))
    return True


def _change_phase(turn: Turn, event: e.PhaseChanged, when: float) -> bool:
    name, subject, old = clip(event.name, MAX_LABEL), clip(event.subject, MAX_LABEL), turn.phase
    new = replace(event, name=name, subject=subject, at=when) if name else None
    is_known = new == (old and replace(old, at=when))
    if is_known or when < turn.step.started - SAME_MOMENT:
        return False
    note_progress(turn, when)
    turn.phase = new
    return True


def _start_step(session: Session, turn: Turn, event: e.StepStarted, when: float) -> bool:
    old = turn.step
    if old.stamp is None:
        if when < turn.started - SAME_MOMENT:
            return False
        step = Step(when, event.number or 1, when, provider_error=old.provider_error)
    elif when == old.stamp or when <= old.started:
        return False
    else:
        close_model_span(turn, when)
        step = Step(when, event.number or old.number + 1, when)
        session.output += "" if session.output[-1:] in ("", "\n") else "\n"
    note_progress(turn, when)
    turn.step, turn.timeline.model_since, turn.phase = step, when, None
    if (retry := turn.retry) and when >= (retry.at or 0 if retry.at_the_latest else retry.next_at):
        turn.retry = None
    for call in turn.blocking:
        if call.started < when - SAME_MOMENT:  # its end was missed
            calls.retire(session, turn, call, when)
    return True
