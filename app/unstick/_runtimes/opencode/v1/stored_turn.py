"""Tell an OpenCode 1 session's latest turn from its stored messages, as the stream would have."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from unstick._core.model import events as e
from unstick._runtimes.opencode.calls import writing
from unstick._runtimes.opencode.clock import ServerClock
from unstick._runtimes.opencode.endings import COMPACTING
from unstick._runtimes.opencode.v1 import records
from unstick._runtimes.opencode.v1.schema import Info, Message, Status


def turn_start(messages: Sequence[Message]) -> int | None:
    """The index of the prompt that began the latest turn, if it is among `messages`.

    OpenCode 1 records no turns. A user message begins one unless it came while a step was under
    way, or is one of those that OpenCode and Unstick add between steps.
    """
    start, step = None, None
    last_step = max((i for i, message in enumerate(messages) if message.is_step), default=-1)
    for index, message in enumerate(messages):
        if message.is_step:
            step = message.info
        elif step is None:
            start = index if not _is_added(message) else start
        elif _begins_turn(message, step, was_followed=index < last_step):
            start = index
    return start


def _begins_turn(message: Message, step: Info, *, was_followed: bool) -> bool:
    if step.time.completed is None:  # still under way, unless a crash left it so
        return was_followed and not _is_added(message)
    if message.info.time.created < step.time.completed:
        return False
    is_over = step.finish not in records.GOES_ON and not step.compacts
    # A person's `/compact` is a turn. One that OpenCode decides on is part of the running turn.
    is_automatic = any(part.type == "compaction" and part.auto for part in message.parts)
    return not _is_added(message) or (is_over and not is_automatic)


def _is_added(message: Message) -> bool:
    parts = [part for part in message.parts if not records.is_own_command(part)]
    return bool(parts) and all(part.synthetic or part.type == "compaction" for part in parts)


def replay(
    session: str, messages: Sequence[Message], status: Status | None, clock: ServerClock
) -> list[e.SessionEvent]:
    """`status` is None for an idle session. After a crash its messages still say running."""
    messages = list(messages)
    while status is None and messages and not messages[-1].is_step:
        messages.pop()  # never answered, so no turn
    if not messages:
        return [] if status is None else [e.TurnStarted(session)]
    turn = messages[turn_start(messages) or 0 :]
    by_agent = any(map(records.is_result, turn[0].parts))
    events: list[e.SessionEvent] = [
        e.TurnStarted(session, clock.at(turn[0].info.time.created), by_agent)
    ]
    typed = {message.id for message in turn if any(map(records.is_own_command, message.parts))}
    steps = [message for message in turn if message.is_step]
    for step in steps:
        events += _step(session, step, clock, own=step.info.parent_id in typed)
    if status is None:
        events.append(_end(session, steps[-1], clock, own=steps[-1].info.parent_id in typed))
    elif status.type == "retry":
        events.append(records.retry_scheduled(session, status, clock))
    elif status.type == "offline":
        events.append(records.offline(session, status))
    elif steps and steps[-1].is_open:
        events += _under_way(session, steps[-1], clock)
    return events


def is_writing(step: Message) -> bool:
    """Whether a text has begun and not ended. Nothing of it is stored until it ends."""
    return step.is_open and any(
        part.type in ("text", "reasoning") and part.time and not part.time.end
        for part in step.parts
    )


def _step(
    session: str, step: Message, clock: ServerClock, *, own: bool
) -> Iterator[e.SessionEvent]:
    yield e.StepStarted(session, clock.at(step.info.time.created))
    for part in step.parts:
        if part.type in ("text", "reasoning") and (times := part.time):
            at = clock.maybe_at(times.end or times.start)
            yield e.Progressed(session, part.text, part.type == "reasoning", at)
            if part.type == "text" and part.text.strip() and not step.info.compacts:
                yield e.Said(session, part.text, at)
        elif part.type == "tool" and part.state.status != "pending":
            call = records.call_running(part, clock, own=own)
            if part.state.status == "running":
                yield call
            else:  # its output is no news: it must not count as progress made now
                yield replace(call, output=None)
                yield records.call_ended(part, clock)
    yield from records.compacted(step.info, clock)


def _under_way(session: str, step: Message, clock: ServerClock) -> Iterator[e.PhaseChanged]:
    began = clock.at(step.info.time.created)
    if step.info.compacts:
        yield e.PhaseChanged(session, COMPACTING, at=began)
    for part in step.parts:
        if part.type == "tool" and part.state.status == "pending":
            yield writing(session, part.tool, began)


def _end(session: str, step: Message, clock: ServerClock, *, own: bool) -> e.TurnEnded:
    info = step.info
    if info.time.completed is None:
        return e.TurnEnded(session, e.Outcome.INTERRUPTED, at=clock.at(info.time.created))
    at = clock.at(info.time.completed)
    if info.error:
        ended = records.failure(session, info.error, at)
    elif own:
        ended = records.own_command_ended(session, "".join(p.state.output for p in step.parts))
    else:
        answered = any(part.type == "text" and part.text.strip() for part in step.parts)
        rejects = {reject for part in step.parts for reject in records.rejects_of(part)}
        ended = records.turn_ended(session, info, rejects, answered=answered)
    return replace(ended, at=at)
