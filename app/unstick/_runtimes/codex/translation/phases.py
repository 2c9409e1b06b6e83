"""What a turn can be doing besides a model step or a call."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import convert

from unstick._core.model.events import PhaseChanged
from unstick._runtimes.codex import schema
from unstick._runtimes.codex.schema import Json


class Phase(NamedTuple):
    name: str
    visible: bool = True  # false: Codex sends nothing while it goes well
    key: str = ""  # tells apart several of one name


COMPACTING = Phase("compacting its context", visible=False)
# Until its prompt is recorded, a turn that Unstick has just joined does not say which of these.
OPENING = Phase("starting MCP servers, running a hook or compacting its context", visible=False)
REVIEW = Phase("reviewing code", visible=False)
_APPROVING = "having a request reviewed automatically"
_SIGNING_IN = Phase("renewing its login")
_HELD = Phase("waiting for the provider's safety check", visible=False)


def phase_news(method: str, params: Json) -> tuple[Phase, bool] | None:
    """The phase that a notification is about, and whether it is now under way."""
    match method:
        case "hook/started" | "hook/completed":
            run = convert(params, schema.HookNews).run
            event = run.event_name[:1].upper() + run.event_name[1:]
            blocks = method == "hook/started" and run.execution_mode == "sync"
            return Phase(f"running a {event} hook", key=run.id), blocks
        case "item/autoApprovalReview/started" | "item/autoApprovalReview/completed":
            return Phase(_APPROVING, key=str(params.get("reviewId"))), method.endswith("started")
        case "modelProvider/authRecoveryStarted" | "modelProvider/authRecoveryCompleted":
            return _SIGNING_IN, method.endswith("Started")
        case "model/safetyBuffering/updated":
            return _HELD, bool(params.get("showBufferingUi"))
    return None


class Phases:
    """The phases of one turn that are under way. The latest is the one to show."""

    def __init__(self, session: str) -> None:
        self._session = session
        self._open: dict[Phase, float | None] = {}

    def current(self) -> list[PhaseChanged]:
        latest = list(self._open.items())[-1:]
        return [PhaseChanged(self._session, p.name, p.visible, at) for p, at in latest]

    def again(self, at: float | None) -> list[PhaseChanged]:
        """For the core, a step or a call ends a phase. Here it may go on afterwards."""
        self._open = dict.fromkeys(self._open, at)
        return self.current()

    def begin(self, phase: Phase, at: float | None) -> Iterator[PhaseChanged]:
        self._open.setdefault(phase, at)
        yield from self.current()

    def end(self, *phases: Phase) -> Iterator[PhaseChanged]:
        if self._open and any(phase in self._open for phase in phases):
            self._open = {phase: at for phase, at in self._open.items() if phase not in phases}
            yield from self.current() or [PhaseChanged(self._session, "")]

    def model_is_heard(self) -> Iterator[PhaseChanged]:
        return self.end(OPENING, _HELD)
