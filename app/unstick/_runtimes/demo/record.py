"""What one simulated session has said and done, as a real agent would store it."""

import uuid
from typing import Any, Literal

from unstick._core.api.conversation import Conversation, Message, TodoItem

KEPT = 400  # messages; a script may be played all day


class Record:
    def __init__(self) -> None:
        self.todo: list[TodoItem] = []
        self.messages: dict[str, Message] = {}

    def add(
        self, role: Literal["user", "agent", "tool"], text: str, at: float, id: str = ""
    ) -> str:
        id = id or uuid.uuid4().hex
        self.messages.pop(id, None)
        self.messages[id] = {"id": id, "role": role, "text": text, "at": at}
        if len(self.messages) > KEPT:
            del self.messages[next(iter(self.messages))]
        return id

    def amend(self, id: str, **news: Any) -> None:
        if id in self.messages:
            self.messages[id] = self.messages[id] | news  # type: ignore[assignment]

    def plan(self, *steps: str, done: int) -> None:
        self.todo = [
            {
                "text": step,
                "status": "completed" if n < done else "in_progress" if n == done else "pending",
            }
            for n, step in enumerate(steps)
        ]

    def page(self, before: str | None, limit: int) -> Conversation:
        messages = sorted(self.messages.values(), key=lambda each: each.get("queued", False))
        ids = [message["id"] for message in messages]
        end = len(ids) if before is None else ids.index(before) if before in ids else 0
        start = max(0, end - limit)
        return {
            "messages": messages[start:end],
            "earlier": ids[start] if start else None,
            "todo": [] if before else self.todo,
            "note": "",
        }
