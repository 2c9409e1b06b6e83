"""An OpenCode 1 session's stored messages as a conversation."""

from collections.abc import Iterator, Sequence

from unstick._core.api.conversation import Message
from unstick._runtimes.opencode import conversation as common
from unstick._runtimes.opencode.clock import ServerClock
from unstick._runtimes.opencode.schema import string
from unstick._runtimes.opencode.v1 import records, schema

_FORBIDDEN = "The user has specified a rule which prevents you"


def told(stored: Sequence[schema.Message], clock: ServerClock, draft: str | None) -> list[Message]:
    """`draft` is what the model is writing; None unless a turn runs and these are its latest."""
    last = max((index for index, each in enumerate(stored) if each.is_step), default=None)
    messages: list[Message] = []
    for index, each in enumerate(stored):
        at = clock.at(each.info.time.created)
        if each.is_step:
            messages += _step(each, clock, draft if each.is_open else None)
        elif text := _typed(each):
            messages.append({"id": each.id, "role": "user", "text": text, "at": at})
            if draft is not None and last is not None and last < index and stored[last].is_open:
                messages[-1]["queued"] = True
    return messages


def _typed(prompt: schema.Message) -> str:
    texts = [part.text for part in prompt.parts if part.type == "text" and not part.synthetic]
    files = [f"[attached: {part.filename}]" for part in prompt.parts if part.type == "file"]
    return "\n\n".join(texts + files)


def _step(step: schema.Message, clock: ServerClock, draft: str | None) -> Iterator[Message]:
    info, began = step.info, clock.at(step.info.time.created)
    if info.compacts:
        summary = "".join(part.text for part in step.parts if part.type == "text")
        ended: common.Status = "done" if info.finish and not info.error else "failed"
        yield common.compaction(step.id, summary, began, ended if draft is None else "running")
    for part in () if info.compacts else step.parts:
        if part.type == "tool":
            at = clock.maybe_at(part.state.time.start) or began
            yield _call(part, at, may_run=draft is not None)
        elif part.type == "text" and not part.synthetic:
            times = part.time or schema.PartTimes()
            text = part.text if times.end else part.text or draft or ""
            if text.strip():
                at = clock.maybe_at(times.start) or began
                yield {"id": part.id, "role": "agent", "text": text, "at": at}
    if info.error and info.error.name != "MessageAbortedError":
        at = clock.maybe_at(info.time.completed) or began
        yield common.error(step.id, info.error.data.message or info.error.name, at)


def _call(part: schema.Part, at: float, *, may_run: bool) -> Message:
    state, metadata = part.state, part.state.metadata or {}
    status: common.Status = "running" if may_run else "failed"  # a crash leaves it running
    if state.status == "completed":
        status = "failed" if part.tool == "invalid" else "done"
    elif state.status == "error":
        is_denied = records.rejects_of(part) or state.error.startswith(_FORBIDDEN)
        status = "denied" if is_denied else "failed"
    output = state.output or "\n".join(filter(None, [string(metadata, "output"), state.error]))
    creates = metadata.get("exists") is False
    return common.call(
        part.id, part.tool, state.input, at, status, output, metadata, creates=creates
    )
