"""What Unstick itself did or found. `update.from_supervisor` applies these to the state."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from unstick._core.api.changes import Changes
from unstick._core.api.rows import BudgetName, RepoRow, SessionRow
from unstick._core.model.asks import Decision
from unstick._core.model.blocked import Halt
from unstick._core.model.config import Config, Policy
from unstick._core.model.run import Absence, Run
from unstick._core.model.saved_session import ExtraTime, SavedSession, Stop
from unstick._core.model.spending import Price


@dataclass(frozen=True, slots=True)
class ActionBegan:
    session: str


@dataclass(frozen=True, slots=True)
class ActionEnded:
    session: str
    automatic: Literal["done", "failed"] | None = None  # None: a person's


@dataclass(frozen=True, slots=True)
class Stopping:
    session: str
    stop: Stop


@dataclass(frozen=True, slots=True)
class StopRefused:
    session: str


@dataclass(frozen=True, slots=True)
class Prompting:
    session: str
    own: bool  # Unstick's retry, not a person's prompt
    after_reset: bool = False
    same_run: bool = False  # the turn that follows gets no fresh budget


@dataclass(frozen=True, slots=True)
class Advised:
    session: str
    matter: str


@dataclass(frozen=True, slots=True)
class CommandRanOut:
    """Unstick has stopped it for its silence."""

    session: str
    command: str


@dataclass(frozen=True, slots=True)
class StreamSampled:
    """It waits for its model and shows nothing, but data keeps arriving at its agent."""

    session: str


@dataclass(frozen=True, slots=True)
class PutAside:
    session: str
    needs: Mapping[str, str]
    until: float | None = None


@dataclass(frozen=True, slots=True)
class Spared:
    """A descendant was cancelled, so this session gets its grace."""

    session: str
    instead: bool  # in its place: its own deadline was the one that was due


@dataclass(frozen=True, slots=True)
class Extended:
    session: str
    extra: ExtraTime


@dataclass(frozen=True, slots=True)
class PolicySet:
    session: str
    policy: Policy | None
    by_flag: bool = False  # for this supervisor only, so not saved


@dataclass(frozen=True, slots=True)
class Dismissed:
    session: str


@dataclass(frozen=True, slots=True)
class BudgetRaised:
    session: str
    totals: Mapping[BudgetName, float]


@dataclass(frozen=True, slots=True)
class DecisionMade:
    ask: str
    decision: Decision | None  # None: it is no longer being delivered


@dataclass(frozen=True, slots=True)
class DeliveryFailed:
    ask: str
    error: str = ""
    refused: bool = False


@dataclass(frozen=True, slots=True)
class AskFoundAnswered:
    ask: str


@dataclass(frozen=True, slots=True)
class BeyondPhone:
    """All the asks that no press on the phone could decide at present."""

    asks: frozenset[str]


@dataclass(frozen=True, slots=True)
class ServerWatched:
    server: str
    url: str
    family: str
    origin: Literal["flag", "config", "found"]


@dataclass(frozen=True, slots=True)
class ContactChanged:
    server: str
    contact: Literal["connected", "unauthorized", "lost"]
    problem: str | None = None  # None: no news


@dataclass(frozen=True, slots=True)
class Polled:
    server: str
    problem: str
    missed: bool  # it failed, or disagreed with the stream
    answered: bool = True


@dataclass(frozen=True, slots=True)
class AgentSampled:
    server: str
    halt: Halt | None  # None: its process runs normally again


@dataclass(frozen=True, slots=True)
class ServerEnded:
    server: str


@dataclass(frozen=True, slots=True)
class ServerRemoved:
    server: str


@dataclass(frozen=True, slots=True)
class Started:
    """The supervisor has, with what the journal kept."""

    saved: Mapping[str, SavedSession]
    runs: Sequence[Run]  # the latest of each session


@dataclass(frozen=True, slots=True)
class RunLost:
    session: str


@dataclass(frozen=True, slots=True)
class ConfigChanged:
    config: Config
    absence: Absence | None = None


@dataclass(frozen=True, slots=True)
class GraceGiven:
    """Time went by unobserved, or the limits changed under running work."""

    slept: float = 0.0  # seconds in which no silence was observed


@dataclass(frozen=True, slots=True)
class Presented:
    """The rows of one tree, deepest first, were made."""

    rows: Mapping[str, SessionRow]


@dataclass(frozen=True, slots=True)
class RunRead:
    """From its conversation. An empty text is no news."""

    run: Run
    prompt: str
    answer: str
    ended: float | None  # the end of the run that `answer` belongs to


@dataclass(frozen=True, slots=True)
class Priced:
    model: str
    price: Price | None  # None: it is not known


@dataclass(frozen=True, slots=True)
class Tidied:
    hourly: bool = False


@dataclass(frozen=True, slots=True)
class RepositoryFound:
    session: str
    directory: str
    repo: RepoRow | None


@dataclass(frozen=True, slots=True)
class RunChanged:
    """What a run that has ended left in its repository."""

    run: Run
    changes: Changes


SessionFact = (
    ActionBegan | ActionEnded | Stopping | StopRefused | Prompting | Spared | Extended | PolicySet
    | Dismissed | BudgetRaised | Advised | PutAside | CommandRanOut | StreamSampled
)  # fmt: skip
ServerFact = ContactChanged | Polled | AgentSampled | ServerEnded | ServerRemoved
Fact = (
    SessionFact | ServerFact | DecisionMade | DeliveryFailed | AskFoundAnswered | ServerWatched
    | Started | RunLost | ConfigChanged | GraceGiven | Presented | Priced | RunRead | Tidied
    | RepositoryFound | RunChanged | BeyondPhone
)  # fmt: skip
