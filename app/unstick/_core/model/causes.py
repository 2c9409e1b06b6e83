"""Why a session is not simply working or idle: a `kind`, and the facts that go with it.

A cause is plain JSON, so a row carries it as it is and these keys are public. Its text comes from
agents and their commands. `api.cause_words` puts it into words.
"""

from typing import Literal, TypedDict, TypeGuard


class _Quiet(TypedDict):
    since_at: float  # its last sign of life


class OfCommand(_Quiet):
    command: str
    call: str  # for a `StopCommand` request
    background: bool


class Input(OfCommand):
    """A command waits for a keyboard."""

    kind: Literal["input"]
    program: str
    prompt: str
    wants: Literal["editor", "pager", "password", ""]


class Lock(OfCommand):
    kind: Literal["lock"]
    file: str
    holder_pid: int | None
    holder_command: str
    holder_session: str | None  # the id of the session whose command holds it


class Network(OfCommand):
    kind: Literal["network"]
    address: str
    connecting: bool  # otherwise it is connected, and waits for an answer


class Serving(OfCommand):
    """A command that never ends by itself."""

    kind: Literal["server", "watching"]
    port: int | None


class Sleeping(OfCommand):
    """A command that is quiet on purpose."""

    kind: Literal["sleep", "polling"]
    until_at: float | None


class Unknown(OfCommand):
    """A command is silent, and the system does not say why."""

    kind: Literal["unknown"]
    last_line: str
    cpu_seen: bool  # its processes can be seen, and use none


class Agent(_Quiet):
    """The agent's own process is stopped, or runs and answers nothing."""

    kind: Literal["suspended", "frozen"]
    pid: int


class Slow(_Quiet):
    """It waits for a hook, an MCP server, or a tool that is not a command."""

    kind: Literal["hook", "mcp", "tool"]
    name: str


class Phase(_Quiet):
    """It does something that is neither a model request nor a call."""

    kind: Literal["phase"]
    name: str  # completes "it is …"
    visible: bool  # false: it shows no progress, so only its length tells


class Model(_Quiet):
    kind: Literal["model"]
    token: Literal["first", "next"]


class Loop(TypedDict):
    kind: Literal["loop"]
    of: Literal["call", "cycle", "answer", "hook", "text", "compaction"]
    what: str
    count: int


class Provider(TypedDict):
    """The agent tries its provider again."""

    kind: Literal["provider"]
    error: str
    attempt: int
    retry_at: float | None


class UsageLimit(TypedDict):
    kind: Literal["usage_limit"]
    error: str
    resets_at: float | None
    retry_at: float | None  # when it goes on without a person


class Ended(TypedDict):
    """Its turn ended badly, and not by Unstick's doing."""

    kind: Literal["error", "context_full", "crashed", "interrupted"]
    error: str


class Stopped(TypedDict):
    """Unstick ended its turn: at a budget, at a limit or a reject, or for a person."""

    kind: Literal["budget", "stopped"]
    why: str
    settings: list[str]  # those that `why` names in brackets, such as "limits.step"
    then: Literal["rest", "retry", "gave_up", "out_of_time"]
    attempt: int  # the one that was ended
    retry_at: float | None


class Scheduled(TypedDict):
    """It is idle, and will wake itself."""

    kind: Literal["scheduled"]
    what: str
    wakes_at: float | None


class NoContact(_Quiet):
    kind: Literal["no_contact"]


CommandCause = Input | Lock | Network | Serving | Sleeping | Unknown
Cause = (
    CommandCause | Agent | Slow | Phase | Model | Loop | Provider | UsageLimit | Ended | Stopped
    | Scheduled | NoContact
)  # fmt: skip


def is_command(cause: Cause | None) -> TypeGuard[CommandCause]:
    """Whether it is one command's, so that stopping that command is the remedy."""
    return cause is not None and "call" in cause
