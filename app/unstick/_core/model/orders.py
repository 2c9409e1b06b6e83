"""What a runtime can be told to do. `Connection.perform` takes these."""

from dataclasses import dataclass, field

from unstick._core.model.asks import Ask, Decision
from unstick._core.model.events import Process, TimerName


@dataclass(frozen=True, slots=True)
class SessionRef:
    id: str
    directory: str
    parent: str | None = None


@dataclass(frozen=True, slots=True)
class CallRef:
    session: SessionRef
    id: str
    process: Process | None = None  # a local command's own process, if it was found


@dataclass(frozen=True, slots=True)
class Deliver:
    """Send a reply or an answer. It came too late if anyone else's settled the ask."""

    session: SessionRef
    ask: Ask
    decision: Decision
    # For an automatic reject that ends the turn: how often it may yet be prompted to go on.
    retries: int | None = None


@dataclass(frozen=True, slots=True)
class HandBack:
    """Return an ask to the agent's terminal, and emit `AskClosed`."""

    session: SessionRef
    ask: Ask


@dataclass(frozen=True, slots=True)
class Cancel:
    """End the turn of `session` and of its running descendants `below` (deepest first).

    For a subagent, the parent must go on and its model must receive `note`. A root with a `note`
    must have it before its model the next time that it runs.
    """

    session: SessionRef
    below: tuple[SessionRef, ...] = ()
    note: str = ""


@dataclass(frozen=True, slots=True)
class Prompt:
    """Start a turn in an idle session, keeping its agent, model and variant."""

    session: SessionRef
    text: str
    compact: bool = False  # compact its context first; only for a runtime that `compacts`
    own: bool = field(default=False, compare=False)  # Unstick's retry: the work goes on as it was


@dataclass(frozen=True, slots=True)
class Message:
    """Give a running session a person's text without cancelling it, keeping its agent and model.

    It is done once the agent holds the text for its model's next request.
    """

    session: SessionRef
    text: str


@dataclass(frozen=True, slots=True)
class StopCommand:
    """End one shell command, keeping its output; the model is told why and goes on."""

    call: CallRef
    reason: str


@dataclass(frozen=True, slots=True)
class MoveTimer:
    """Move a movable `Timer`, and emit a `CallSeen` with the timer as it then stands."""

    call: CallRef
    ends_at: float | None


@dataclass(frozen=True, slots=True)
class MoveLimit:
    """Move a movable timer of a `TimersSeen`, and emit that again as it then stands."""

    session: SessionRef
    name: TimerName
    ends_at: float | None


Order = Deliver | HandBack | Cancel | Prompt | Message | StopCommand | MoveTimer | MoveLimit
