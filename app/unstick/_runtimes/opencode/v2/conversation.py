"""An OpenCode 2 session's stored messages as a conversation."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from unstick._core.api.conversation import Message, TodoItem
from unstick._runtimes.opencode import conversation as common
from unstick._runtimes.opencode.clock import ServerClock
from unstick._runtimes.opencode.schema import string
from unstick._runtimes.opencode.v2 import records, schema

_STATUSES: dict[str, common.Status] = {"running": "running", "completed": "done", "exited": "done"}


def told(stored: Sequence[schema.Message], clock: ServerClock, draft: str | None) -> list[Message]:
    """`draft` is what the model is writing; None unless a turn runs and these are its latest."""
    messages: list[Message] = []
    for each in stored:
        at, status = clock.at(each.time.created), _STATUSES.get(each.status, "failed")
        if each.is_step:
            messages += _step(each, clock, draft if each.is_open else None)
        elif each.type == "user":
            messages.append({"id": each.id, "role": "user", "text": _typed(each), "at": at})
        elif each.type == "compaction":
            summary = each.error.message if each.error else each.summary
            messages.append(common.compaction(each.id, summary, at, status))
        elif each.type == "shell":
            output = each.output.output if each.output else ""
            given, result = {"command": each.command}, {"exit": each.exit or 0}
            messages.append(common.call(each.id, "shell", given, at, status, output, result))
    return messages


def queued(inbox: Iterable[schema.Queued], clock: ServerClock) -> Iterator[Message]:
    for item in inbox:
        if item.type == "user":
            at, text = clock.at(item.time.created), _typed(item.payload)
            yield {"id": item.id, "role": "user", "text": text, "at": at, "queued": True}


def todo_list(stored: Sequence[schema.Message]) -> list[TodoItem]:
    """OpenCode 2.2 keeps the list only in the calls that wrote it."""
    calls = (item for step in stored for item in step.content if item.name == "todowrite")
    written = [item.state.input for item in calls if item.state.status == "completed"]
    latest = written[-1] if written else {}
    return common.todo_list(latest.get("todos") if isinstance(latest, Mapping) else None)


def _typed(prompt: schema.Input) -> str:
    files = (string(file, "name") for file in prompt.files or () if isinstance(file, dict))
    return "\n\n".join([prompt.text, *(f"[attached: {name}]" for name in files)])


def _step(step: schema.Message, clock: ServerClock, draft: str | None) -> Iterator[Message]:
    at = clock.at(step.time.created)
    for index, item in enumerate(step.content):
        if item.type == "tool":
            at = clock.at(item.time.created)
            yield _call(step.id, item, at, may_run=draft is not None)
        elif item.type == "text":
            text = item.text or (draft if item is step.content[-1] else None) or ""
            if text.strip():
                yield {"id": f"{step.id}/{index}", "role": "agent", "text": text, "at": at}
    if step.error and step.error.type != "aborted":
        yield common.error(step.id, step.error.message, clock.maybe_at(step.time.completed) or at)


def _call(step: str, item: schema.Item, at: float, *, may_run: bool) -> Message:
    state = item.state
    status: common.Status = "running" if may_run else "failed"  # a crash leaves it running
    if state.status == "completed":
        status = "done"
    elif error := state.error:
        is_denied = error.type.startswith("permission") or "declined" in error.message
        status = "denied" if is_denied else "failed"
    output = records.call_ended("", item.id, state, at).result
    given = state.input if isinstance(state.input, dict) else {}
    creates, metadata = output.startswith("Created file"), state.metadata or {}
    id = f"{step}/{item.id}"  # some providers number their calls afresh in every step
    return common.call(id, item.name, given, at, status, output, metadata, creates=creates)
