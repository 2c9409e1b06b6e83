"""What a runtime can do. Front ends offer exactly this, and say why a control is off."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum


class Ability(StrEnum):
    SEE_PROGRESS = "see_progress"  # without it a session has no step clock and is never stalled
    REPLY = "reply"
    REPLY_ALWAYS = "reply_always"
    ANSWER = "answer"
    CANCEL_TURN = "cancel_turn"
    CANCEL_SUBAGENT = "cancel_subagent"
    STOP_COMMAND = "stop_command"
    EXTEND_COMMAND = "extend_command"
    SUBAGENT_TIMEOUT = "subagent_timeout"
    RETRY = "retry"  # prompt an idle session
    MESSAGE = "message"  # reach a running session without cancelling it


@dataclass(frozen=True, slots=True)
class Unavailable:
    """Why an ability is missing, in words for the person."""

    reason: str
    install: str | None = None  # the `unstick install` target that would supply it, with any switch
    optional: bool = False  # a complete install leaves it out, so its server is not advised one


@dataclass(frozen=True, slots=True)
class Runtime:
    """One kind of agent program, as it declares itself."""

    name: str  # the `runtime` value in JSON
    label: str
    lacks: Mapping[Ability, Unavailable] = field(default_factory=dict)  # with nothing installed
    # How its model resumes a cancelled subagent, with `{id}` for the id; empty if it cannot.
    resume_hint: str = ""
    compacts: bool = False  # it obeys `Prompt.compact`
