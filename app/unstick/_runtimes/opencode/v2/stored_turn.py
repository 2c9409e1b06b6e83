"""Tell an OpenCode 2 session's latest turn from its stored messages, as the stream would have."""

from collections.abc import Iterator, Sequence

from unstick._core.model import events as e
from unstick._runtimes.opencode.calls import writing
from unstick._runtimes.opencode.clock import ServerClock
from unstick._runtimes.opencode.endings import COMPACTING, after_answer
from unstick._runtimes.opencode.polling.survey import Listed
from unstick._runtimes.opencode.v2 import records
from unstick._runtimes.opencode.v2.schema import Message

_INPUTS = ("user", "synthetic")


def replay(
    listed: Listed, messages: Sequence[Message], clock: ServerClock, *, running: bool
) -> list[e.SessionEvent]:
    session, began = listed.id, listed.began
    if not began or (running and listed.ended > began and not any(m.is_open for m in messages)):
        return [e.TurnStarted(session)] if running else []  # just begun, or never
    # If another server has begun a turn of it since, the session's times are that turn's.
    began = min([began, *(m.time.created for m in messages[-1:] if running and m.is_open)])
    turn = [message for message in messages if message.time.created >= began]
    events: list[e.SessionEvent] = [e.TurnStarted(session, clock.at(began), _by_agent(turn))]
    due: float | None = began  # the start of a step that has had no output yet
    for message in turn:
        created = message.time.created
        if message.is_step:
            events.append(e.StepStarted(session, clock.at(due or created)))
            events += _step(session, message, clock)
            due = message.time.completed if message.finish == "tool-calls" else None
        elif message.type in _INPUTS:
            due = due or created
            events += [records.prompt_seen(session, message)] if message.type == "user" else []
        elif message.type == "compaction":
            events.append(e.Compacted(session, clock.at(created)))
    if not running:
        return [*events, _end(listed, turn, clock)]
    if due:
        events.append(e.StepStarted(session, clock.at(due)))
    return [*events, *_under_way(session, turn[-1], clock)] if turn else events


def is_writing(message: Message) -> bool:
    """A step is stored at the model's first output, but its text only when that is complete."""
    if message.type == "compaction":
        return message.status == "running"
    return message.is_open and message.time.streamed is None and bool(message.content)


def _by_agent(turn: Sequence[Message]) -> bool:
    first_step = next((i for i, message in enumerate(turn) if message.is_step), len(turn))
    causes = turn[:first_step]
    is_persons = any(message.type in ("user", "compaction") for message in causes)
    return not is_persons and any(map(records.is_from_agent, causes))


def _step(session: str, step: Message, clock: ServerClock) -> Iterator[e.SessionEvent]:
    yield records.step_seen(session, step)
    written = clock.at(step.time.streamed or step.time.created)
    for item in step.content:
        if item.type in ("text", "reasoning"):
            yield e.Progressed(session, item.text, item.type == "reasoning", written)
            if item.type == "text" and item.text.strip():
                yield e.Said(session, item.text, written)
        elif item.type == "tool" and item.state.status != "streaming":
            at = clock.at(item.time.ran or item.time.created)
            yield records.call_seen(session, item.id, item.name, item.state.input, at)
            if item.state.status != "running":
                ended = clock.maybe_at(item.time.completed)
                yield records.call_ended(session, item.id, item.state, ended)


def _under_way(session: str, last: Message, clock: ServerClock) -> Iterator[e.SessionEvent]:
    if last.type == "compaction" and last.status == "running":
        yield e.PhaseChanged(session, COMPACTING, at=clock.at(last.time.created))
    elif last.retry and not last.content:
        yield records.retry_scheduled(session, last.retry, clock)
    for item in last.content:
        if item.state.status == "streaming":
            yield writing(session, item.name, clock.at(item.time.created))


def _end(listed: Listed, turn: Sequence[Message], clock: ServerClock) -> e.TurnEnded:
    session = listed.id
    last = next((m for m in reversed(turn) if m.is_step or m.type == "compaction"), None)
    content = last.content if last else []
    if listed.ended < listed.began:  # a restart or a plain reject leaves no outcome
        declined = any(i.state.error and "declined" in i.state.error.message for i in content)
        outcome = e.Outcome.CANCELLED if declined else e.Outcome.INTERRUPTED
        return e.TurnEnded(session, outcome, at=clock.at(max(listed.updated, listed.began)))
    at = clock.at(listed.ended)
    if listed.outcome == "interrupted":
        return e.TurnEnded(session, e.Outcome.CANCELLED, at=at)
    if listed.outcome == "failed" or (last and last.status == "failed"):
        return records.failure(session, next((m.error for m in turn[::-1] if m.error), None), at)
    if not last or not last.is_step:
        return e.TurnEnded(session, at=at)
    answered = any(item.type == "text" and item.text.strip() for item in content)
    return after_answer(session, last.finish, answered=answered, at=at)
