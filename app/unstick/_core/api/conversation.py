"""A session's conversation, as plain JSON. It is read from the agent on demand, and never kept.

These keys are public. Add to them; never rename one.
"""

from typing import Literal, NotRequired, TypedDict

PAGE = 200  # messages, unless a reader asks for another number
MAX_PAGE = 10_000
MAX_CALL_TEXT = 200_000  # characters of a call's output or diff; prompts and answers are whole


class Message(TypedDict):
    id: str  # the same at each reading, also while the message grows
    role: Literal["user", "agent", "tool", "unstick"]
    text: str  # Markdown from the agent; for a call, its command, path or title
    at: float | None
    queued: NotRequired[bool]  # a prompt that the agent has not taken up yet
    tool: NotRequired[str]  # this and the rest are a call's
    kind: NotRequired[Literal["shell", "edit", "read", "subagent", "other"]]
    status: NotRequired[Literal["running", "done", "failed", "denied"]]
    output: NotRequired[str]
    diff: NotRequired[str]  # unified
    child: NotRequired[str]  # the session of the subagent that it started


class TodoItem(TypedDict):
    text: str
    status: Literal["pending", "in_progress", "completed", "cancelled"]


class Conversation(TypedDict):
    """One page. The first that is read holds the newest messages."""

    messages: list[Message]  # oldest first
    earlier: str | None  # give it as `before` for the page before this one; None at the start
    todo: list[TodoItem]  # the agent's own list as it stands; only with the newest page
    note: str  # what is missing and why, such as that it holds only what Unstick saw
