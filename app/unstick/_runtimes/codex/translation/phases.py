"""What a turn can be doing besides a model step or a call."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from msgspec import convert

from unstick._core.model.events import PhaseChanged
from unstick._runtimes.codex import schema
from unstick._runtimes.codex.schema import Json


class Phase(NamedTuple):
    name: str
    visible: bool = True  # false: Codex sends nothing while it goes well
    key: str = ""  # tells apart several of one name, and stays when one is renamed
    waits_for: Literal["hook", "mcp"] | None = None
    subject: str = ""


COMPACTING = Phase("compacting its context", visible=False)
# Until its prompt is recorded, a turn that Unstick has just joined does not say which of these.
OPENING = Phase("starting MCP servers, running a hook or compacting its context", False, "opening")
REVIEW = Phase("reviewing code", visible=False)
_APPROVING = "having a request reviewed automatically"
_SIGNING_IN = Phase("renewing its login")
_HELD = Phase("waiting for the provider's safety check", visible=False)


def hook_phase(event: str, subject: str = "", key: str = "") -> Phase:
    return Phase(f"running a {event[:1].upper()}{event[1:]} hook", True, key, "hook", subject)


def phase_news(method: str, params: Json) -> tuple[Phase, bool] | None:
    """The phase that a notification is about, and whether it is now under way."""
    match method:
        case "hook/started" | "hook/completed":
            run = convert(params, schema.HookNews).run
            blocks = method == "hook/started" and run.execution_mode == "sync"
            return hook_phase(run.event_name, key=run.id), blocks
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
        self._open: dict[str, tuple[Phase, float | None]] = {}
        self._looked_up: set[str] = set()

    def current(self) -> list[PhaseChanged]:
        return [
            PhaseChanged(self._session, p.name, p.visible, at, p.waits_for, p.subject)
            for p, at in list(self._open.values())[-1:]
        ]

    def again(self, at: float | None) -> list[PhaseChanged]:
        """For the core, a step or a call ends a phase. Here it may go on afterwards."""
        self._open = {key: (phase, at) for key, (phase, _) in self._open.items()}
        return self.current()

    def begin(self, phase: Phase, at: float | None) -> Iterator[PhaseChanged]:
        self._open.setdefault(_key(phase), (phase, at))
        yield from self.current()

    def end(self, *phases: Phase) -> Iterator[PhaseChanged]:
        if self._open and (ended := self._open.keys() & map(_key, phases)):
            self._open = {key: each for key, each in self._open.items() if key not in ended}
            self._looked_up -= ended
            yield from self.current() or [PhaseChanged(self._session, "")]

    def take_unnamed(self, begun_before: float) -> Phase | None:
        """A phase whose subject is worth looking up. Each is given once."""
        for key, (phase, at) in reversed(self._open.items()):
            vague = phase == OPENING or phase.waits_for == "hook"
            if vague and key not in self._looked_up and (at or 0) <= begun_before:
                self._looked_up.add(key)
                return phase
        return None

    def rename(self, phase: Phase) -> Iterator[PhaseChanged]:
        if phase.key in self._open:
            self._open[phase.key] = phase, self._open[phase.key][1]
            yield from self.current()

    def model_is_heard(self) -> Iterator[PhaseChanged]:
        return self.end(OPENING, _HELD)


def _key(phase: Phase) -> str:
    return phase.key or phase.name
