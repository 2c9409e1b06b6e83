"""What `decide` asks the supervisor to do."""

from dataclasses import dataclass, field
from typing import Literal

from unstick._core.model.asks import Decision
from unstick._core.model.events import TimerName
from unstick._core.model.saved_session import AfterStop


@dataclass(frozen=True, slots=True)
class Decide:
    ask: str
    decision: Decision


@dataclass(frozen=True, slots=True)
class PassOn:
    """Hand back an ask that was held only for the rules."""

    ask: str


@dataclass(frozen=True, slots=True)
class CancelSession:
    session: str
    reason: str
    then: AfterStop = AfterStop.REST
    spare: tuple[str, ...] = ()  # the sessions above it that get grace in return
    instead_of: str | None = None  # the one among them whose deadline was due
    actor: Literal["deadline", "budget"] = "deadline"
    advice: str = ""  # for its model
    settings: tuple[str, ...] = field(default=(), compare=False)  # that `reason` names in brackets


@dataclass(frozen=True, slots=True)
class EndCommand:
    """Stop one command, and let its session go on."""

    session: str
    call: str
    reason: str
    advice: str


@dataclass(frozen=True, slots=True)
class TellModel:
    """Send a running session advice, once for each `matter`."""

    session: str
    matter: str
    advice: str
    actor: Literal["deadline", "budget"]


@dataclass(frozen=True, slots=True)
class PromptSession:
    session: str
    reason: str
    attempt: int
    after_reset: bool = False


@dataclass(frozen=True, slots=True)
class TimerMove:
    session: str
    call: str
    ends_at: float | None


@dataclass(frozen=True, slots=True)
class LimitMove:
    session: str
    name: TimerName
    ends_at: float | None


Command = Decide | PassOn | CancelSession | EndCommand | TellModel | PromptSession | TimerMove
