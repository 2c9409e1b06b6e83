"""The conversation of one session, as it has passed through the proxy. Pure."""

from unstick._core.api.conversation import MAX_CALL_TEXT, Conversation, Message, TodoItem
from unstick._runtimes.acp import calls
from unstick_client._record import Json

_KEPT = 8_000_000  # characters; the oldest messages go first
_PAGE = 1_000_000  # characters, so that a page fits in a report
_SEEN = "This is what passed between the editor and the agent"
_KINDS = {"execute": "shell", "edit": "edit", "read": "read", "search": "read"}
_STATUSES = {"completed": "done", "failed": "failed"}


class Transcript:
    def __init__(self) -> None:
        self.whole = True  # the session began here, or its agent replayed its past
        self.todo: list[TodoItem] = []
        self._messages: list[Json] = []
        self._calls: dict[str, Json] = {}
        self._open: Json | None = None  # the message that the next chunk may continue
        self._dropped = self._size = 0

    @property
    def last_prompt(self) -> str:
        return next((m["text"] for m in reversed(self._messages) if m["role"] == "user"), "")

    def add(self, role: str, text: str, at: float | None, key: object = None) -> None:
        """Add a chunk of text. It continues the last if its role and its `key` are the same."""
        if not (message := self._open) or (message["role"], message["key"]) != (role, key):
            message = self._open = self._new(role=role, text="", at=at, key=key)
        self._change(message, text=message["text"] + text)

    def end_message(self) -> None:
        self._open = None

    def see_call(self, told: Json, at: float | None) -> None:
        """`told` is all that is known of the call, or else news of one that is known."""
        id = told["toolCallId"]
        if not (message := self._calls.get(id)):
            message = self._calls[id] = self._new(role="tool", text="", at=at, key=id)
            message |= {"tool": calls.name_of(told), "kind": "other", "status": "running"}
            self._open = None
        kind = "subagent" if calls.is_delegation(told) else _KINDS.get(str(told.get("kind")))
        message["kind"] = kind or message["kind"]
        if message["status"] != "denied":
            message["status"] = _STATUSES.get(str(told.get("status")), message["status"])
        self._change(
            message,
            text=calls.command_of(told) or str(told.get("title") or message["text"]),
            output=calls.output_of(told)[-MAX_CALL_TEXT:],
            diff=calls.diff_of(told)[:MAX_CALL_TEXT],
        )

    def deny(self, call: str) -> None:
        if message := self._calls.get(call):
            message["status"] = "denied"

    def end_calls(self) -> None:
        """Some agents never close a call that a cancel broke off. Others use its id again."""
        for message in self._calls.values():
            if message["status"] == "running":
                message["status"] = "failed"
        self._calls, self._open = {}, None

    def plan(self, entries: list[Json]) -> None:
        statuses = ("in_progress", "completed")
        self.todo = [
            {
                "text": str(entry.get("content")),
                "status": entry["status"] if entry.get("status") in statuses else "pending",
            }
            for entry in entries
        ]

    def page(self, before: str | None, limit: int, queued: list[str]) -> Conversation:
        end = max(0, int(before) - self._dropped) if before else len(self._messages)
        start, size = end, 0
        while start > max(0, end - limit) and size < _PAGE:
            start -= 1
            size += _length(self._messages[start])
        messages = list(map(_shown, self._messages[start:end]))
        for number, text in enumerate([] if before else queued):
            id = f"queued-{number}"
            messages.append({"id": id, "role": "user", "text": text, "at": None, "queued": True})
        missing = "" if self.whole and not self._dropped else ", without its beginning"
        return {
            "messages": messages,
            "earlier": str(start + self._dropped) if start else None,
            "todo": [] if before else self.todo,
            "note": f"{_SEEN}{missing}.",
        }

    def _new(self, **message: object) -> Json:
        while self._size > _KEPT:
            oldest = self._messages.pop(0)
            self._size, self._dropped = self._size - _length(oldest), self._dropped + 1
            oldest["dropped"] = True
        self._messages.append({"id": str(self._dropped + len(self._messages)), **message})
        return self._messages[-1]

    def _change(self, message: Json, **texts: str) -> None:
        if "dropped" not in message:
            self._size -= _length(message)
            message |= {name: text for name, text in texts.items() if text}
            self._size += _length(message)


def _length(message: Json) -> int:
    return sum(len(message.get(name, "")) for name in ("text", "output", "diff"))


def _shown(message: Json) -> Message:
    return {name: value for name, value in message.items() if name != "key"}  # type: ignore[return-value]
