"""What a reporter is told to do. The docstrings here are those of the JSON Schema."""

from typing import Annotated

from msgspec import Meta, Struct

from unstick._adapters.reporting.reports import Time
from unstick._core.model.asks import Reply
from unstick._core.model.events import TimerName


class BaseOrder(Struct, kw_only=True, tag_field="kind", omit_defaults=True):
    id: Annotated[str, Meta(description="Named in the order's result.")] = ""
    expires: Annotated[float, Meta(description="Do not carry it out after this time.")] = 0


class Read(BaseOrder, tag="read"):
    """Do nothing but give a result, which proves that the reporter is alive."""


class Decide(BaseOrder, tag="decide"):
    """Settle an ask. After a reject, give the model the `message` and let it go on."""

    session: str
    ask: str
    reply: Reply
    message: str
    typed: Annotated[bool, Meta(description="A person wrote the message.")]
    answers: Annotated[list[list[str]], Meta(description="For each question.")]
    choice: Annotated[str, Meta(description="One of a plan's `choices`; empty is the first.")] = ""
    retries: Annotated[
        int | None, Meta(description="Prompts left, should this reject end the turn. Null: any.")
    ] = None


class HandBack(BaseOrder, tag="hand_back"):
    """Show a `hidden` ask in the agent's own dialog."""

    session: str
    ask: str


class Cancel(BaseOrder, tag="cancel"):
    """End the turn of a session and of all below it. A subagent's parent is given the `note`."""

    session: str
    note: str
    below: Annotated[tuple[str, ...], Meta(description="Those that run, deepest first.")] = ()


class Prompt(BaseOrder, tag="prompt"):
    """Start a turn in an idle session."""

    session: str
    text: str
    compact: Annotated[bool, Meta(description="Its context is full: compact it first.")] = False


class Message(BaseOrder, tag="message"):
    """Give a running session's model this text, without cancelling it."""

    session: str
    text: str


class StopCommand(BaseOrder, tag="stop_command"):
    """End one shell call. The model is told the `reason` and goes on."""

    session: str
    call: str
    reason: str


class MoveTimer(BaseOrder, tag="move_timer"):
    """Move the timer of a `call`, or else the session's `timer` of that name."""

    session: str
    call: str | None
    timer: TimerName | None
    ends: Time | None


class ReadConversation(BaseOrder, tag="conversation"):
    """Put a page of the session's messages in the result: the newest, or those `before` a page."""

    session: str
    before: Annotated[str | None, Meta(description="The `earlier` of a page that was read.")]
    limit: int


AnyOrder = (
    Read
    | Decide
    | HandBack
    | Cancel
    | Prompt
    | Message
    | StopCommand
    | MoveTimer
    | ReadConversation
)
