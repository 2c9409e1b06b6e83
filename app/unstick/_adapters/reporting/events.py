"""A reporter's session as events. Pure."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import msgspec
from msgspec.structs import astuple

from unstick._adapters.reporting import reports
from unstick._adapters.reporting.reports import Session, Turn
from unstick._adapters.wait_calls import mark_wait
from unstick._core.model import events as e
from unstick._core.model.spending import Usage

_Timed = tuple[float, e.SessionEvent]


def account(state: Session) -> list[e.SessionEvent]:
    """The latest turn, as the events that a listener from its start would have had."""
    seen, turn = _seen(state), state.turn
    # Detached calls come first, so that a turn never ends with nothing known to run on.
    detached: list[e.SessionEvent] = [
        _call(state, call) if call.ended is None else _return(state, call)
        for call in state.calls
        if call.detached
    ]
    if turn is None:
        return [seen, *detached]
    events: list[e.SessionEvent] = [seen, _start(state, turn), *detached]
    events += [event for _, event in sorted(_happenings(state, turn), key=lambda pair: pair[0])]
    if turn.ended is not None:
        return [*events, _end(state, turn)]
    timers = {name: _timer(timer) for name, timer in state.timers.items()}
    return [*events, e.TimersSeen(state.id, timers)]


def news(old: Session | None, new: Session) -> list[e.SessionEvent]:
    """What happened between two reports of a session."""
    if old is None:
        if new.turn and not (new.turn.spent_before or new.previous):  # it spent all in this turn
            new = msgspec.structs.replace(
                new, turn=msgspec.structs.replace(new.turn, spent_before=reports.Spent())
            )
        return _with_text(account(new), new.text)
    if old == new and not new.text:
        return []
    # An event may hold a dict, so it has no hash.
    known: dict[object, list[e.SessionEvent]] = {}
    for event in account(old):
        known.setdefault(_subject(event), []).append(event)
    told = _with_text(account(new), new.text)
    events = [event for event in told if event not in known.get(_subject(event), ())]
    return [*_turns_between(old, new), *events]


def _turns_between(old: Session, new: Session) -> Iterator[e.SessionEvent]:
    """The end of the turn that was running, and a turn that both began and ended unreported."""
    last, previous = old.turn, new.previous
    if not new.turn or (last and last.started == new.turn.started):
        return
    unseen = previous if previous and (not last or previous.started > last.started) else None
    # The last words of the turn before are no part of the account of this one.
    words = new.said if new.said != old.said else None
    said: list[e.SessionEvent] = (
        [e.Said(new.id, words.text, words.at)] if words and words.at <= new.turn.started else []
    )
    if last and old.running:
        if not unseen:
            yield from said
        presumed = Turn(last.started, (unseen or new.turn).started)
        yield _end(new, previous if previous and not unseen else presumed)
    if unseen:
        yield from (_start(new, unseen), *said, _end(new, unseen))


def _subject(event: e.SessionEvent) -> object:
    return type(event), event.call if isinstance(event, e.CallSeen | e.CallEnded) else None


def _with_text(events: Sequence[e.SessionEvent], text: str) -> list[e.SessionEvent]:
    return [replace(each, text=text) if isinstance(each, e.Progressed) else each for each in events]


def _seen(state: Session) -> e.SessionSeen:
    return e.SessionSeen(
        state.id,
        parent=state.parent,
        directory=state.directory,
        title=state.title,
        agent=state.agent,
        model=state.model,
        cost=state.cost,
        tokens=state.tokens,
        usage=Usage(*astuple(state.usage)) if state.usage else None,
        costless=state.costless,
        background=state.background,
        attended=state.attended,
        clients=tuple(state.clients),
        closed=state.closed,
    )


def _happenings(state: Session, turn: Turn) -> Iterator[_Timed]:
    # Times may be whole milliseconds, so at a tie this order stands: a step comes after the calls
    # that it follows.
    if state.progressed is not None:
        yield state.progressed, e.Progressed(state.id, thinking=state.thinking, at=state.progressed)
    if (said := state.said) and said.at >= turn.started:
        yield said.at, e.Said(state.id, said.text, said.at)
    for call in state.calls:
        if not call.detached:
            yield call.started, _call(state, call)
            if call.ended is not None:
                yield call.ended, _return(state, call)
    for step in state.steps:
        yield step.started, e.StepStarted(state.id, step.started, step.number)
    if phase := state.phase:
        facts = phase.name, phase.visible, phase.at, phase.waits_for, phase.subject
        yield phase.at, e.PhaseChanged(state.id, *facts)
    if retry := state.retry:
        at, next_at, roughly = retry.at, retry.next_at or retry.at, retry.at_the_latest
        yield at, e.RetryScheduled(state.id, retry.attempt, next_at, retry.error, at, roughly)
    if (back := state.sent_back) and back.at >= turn.started:
        yield back.at, e.StopBlocked(state.id, back.text, back.at)
    if state.compacted is not None and state.compacted >= turn.started:
        yield state.compacted, e.Compacted(state.id, state.compacted)


def _call(state: Session, call: reports.Call) -> e.CallSeen:
    return mark_wait(
        e.CallSeen(
            state.id,
            call.id,
            tool=call.tool,
            kind=e.CallKind(call.kind),
            at=call.started,
            summary=call.summary,
            arguments=call.arguments,
            timeout=call.timeout,
            timer=_timer(call.timer) if call.timer else None,
            child=call.child,
            mcp=call.mcp,
            pid=call.pid,
            output=call.output,
            background=call.background,
            detached=call.detached,
        )
    )


def _return(state: Session, call: reports.Call) -> e.CallEnded:
    return e.CallEnded(state.id, call.id, call.result, call.ended, call.timed_out)


def _start(state: Session, turn: Turn) -> e.TurnStarted:
    before = (spent.cost or 0.0, spent.tokens or 0) if (spent := turn.spent_before) else None
    return e.TurnStarted(state.id, turn.started, turn.by_agent, before)


def _end(state: Session, turn: Turn) -> e.TurnEnded:
    wakes = e.Wake(*astuple(turn.wakes)) if turn.wakes else None
    return e.TurnEnded(
        state.id,
        turn.outcome,
        turn.error,
        turn.ended,
        turn.resets_at,
        turn.resumes,
        turn.context_full,
        wakes,
    )


def _timer(timer: reports.Timer) -> e.Timer:
    return e.Timer(
        timer.started, timer.ends, timer.movable, timer.given, timer.latest, timer.detaches
    )
