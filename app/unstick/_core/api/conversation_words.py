"""A conversation as plain text, and its calls in a few words: the same wherever it is shown."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from unstick._core.api.backend import Backend
from unstick._core.api.conversation import PAGE, Conversation, Message, TodoItem
from unstick._core.api.figures import counted, joined
from unstick._core.text import one_line, unstyled, visible

SPEAKERS = {"user": "You", "agent": "Agent", "unstick": "Unstick"}
TICKS = {"pending": "[ ]", "in_progress": "[>]", "completed": "[x]", "cancelled": "[-]"}
_KINDS = {"edit": "edit", "shell": "command", "read": "read"}


async def read_back(backend: Backend, session: str, last: int | None = None) -> Conversation:
    """All of it, or its `last` messages, as one page."""
    newest = page = await backend.conversation(session, limit=min(last or PAGE, PAGE))
    messages, notes = page["messages"], [page["note"]]
    while page["earlier"] and (last is None or len(messages) < last):
        page = await backend.conversation(session, before=page["earlier"])
        known = {message["id"] for message in messages}
        messages = [each for each in page["messages"] if each["id"] not in known] + messages
        notes.append(page["note"])
    return {
        "messages": messages[-last:] if last else messages,
        "earlier": None,
        "todo": newest["todo"],
        "note": " ".join(dict.fromkeys(filter(None, notes))),
    }


def calls_summary(calls: Sequence[Message]) -> tuple[str, str]:
    """What they were, and what went wrong: `7 calls: 3 edits, 4 reads` and `1 denied`."""
    kinds = Counter(call.get("kind", "") for call in calls)
    ends = Counter(call.get("status", "") for call in calls)
    what = ", ".join(counted(kinds[kind], noun) for kind, noun in _KINDS.items() if kinds[kind])
    if what and (others := len(calls) - sum(kinds[kind] for kind in _KINDS)):
        what += f", {counted(others, 'other')}"
    wrong = ", ".join(f"{ends[end]} {end}" for end in ("denied", "failed") if ends[end])
    return counted(len(calls), "call") + (f": {what}" if what else ""), wrong


def todo_summary(todo: Sequence[TodoItem]) -> str:
    wanted = [item for item in todo if item["status"] != "cancelled"]
    done = sum(item["status"] == "completed" for item in wanted)
    now = next((item["text"] for item in todo if item["status"] == "in_progress"), "")
    return joined(f"{done} of {len(wanted)} done", one_line(now, 100))


def text_lines(
    conversation: Conversation, clock: Callable[[float], str], *, outputs: bool
) -> Iterator[str]:
    """An agent's lines are all indented, so that none can pass for a heading of ours."""
    if conversation["note"]:
        yield one_line(conversation["note"], 2000)
    for message in conversation["messages"]:
        if message["role"] == "tool":
            yield from _call_lines(message, outputs)
        else:
            when = clock(message["at"]) if message["at"] else ""
            queued = "queued" if message.get("queued") else ""
            yield ""
            yield joined(SPEAKERS[message["role"]], when, queued)
            yield from _indented(message["text"], 2)
    if todo := conversation["todo"]:
        yield ""
        yield f"To do: {todo_summary(todo)}"
        yield from (f"  {TICKS[item['status']]} {one_line(item['text'], 2000)}" for item in todo)


def _call_lines(call: Message, outputs: bool) -> Iterator[str]:
    status, child = call.get("status", "done"), call.get("child")
    subject = one_line(call["text"], len(call["text"]) * 10 + 1 if outputs else 200)
    yield "> " + joined(
        f"{one_line(call.get('tool', 'call'), 60)} {subject}".strip(),
        "" if status == "done" else status,
        f"unstick show {one_line(child)}" if child else "",
    )
    if outputs:
        yield from _indented(call.get("diff", ""), 4)
        yield from _indented(unstyled(call.get("output", "")), 4)


def _indented(text: str, by: int) -> list[str]:
    lines = visible(text.replace("\r\n", "\n")).rstrip("\n").split("\n") if text else []
    return [" " * by + line if line else "" for line in lines]
