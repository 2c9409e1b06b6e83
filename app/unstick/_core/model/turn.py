"""A turn: what its runtime reported of it, and how sure that is.

| State    | Told by              | Meaning                            | Left by                   |
|----------|----------------------|------------------------------------|---------------------------|
| joined   | no `end`, not `read` | running; it may have begun earlier | a poll; or as for running |
| running  | no `end`, `read`     | running, and its start is true     | `TurnEnded`; a crash      |
| ended    | `end`                | its runtime said how               | the next turn; a crash    |
| resuming | `end.resumes`        | ended; the agent starts the next   | the next turn; a crash    |
| died     | `end.died`           | its program ended under it         | the next turn             |
| presumed | `end.presumed`       | its end was not seen, only guessed | any poll that tells of it |

A crash turns an ended turn into a dead one only if more was to come: its subagents ran on, or it
was to resume or be retried. In any state, `settled` is set by the first pass that sees the turn,
which works out whether it `continues` the run before.
"""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from unstick._core.api.rows import SpanRow
from unstick._core.last_words import Words
from unstick._core.loops import Trail
from unstick._core.model.blocked import Blocker, Lock, Network, Polling, Sleeping
from unstick._core.model.events import (
    CallKind,
    Outcome,
    PhaseChanged,
    Process,
    RetryScheduled,
    Timer,
    TimerName,
    WaitProgress,
    Wake,
)
from unstick._core.model.size_caps import MAX_SPANS


@dataclass(slots=True)
class Call:
    id: str
    started: float
    tool: str = ""
    kind: CallKind = CallKind.OTHER
    summary: str = ""
    mcp: str = ""  # the MCP server that serves it
    fingerprint: int = 0  # of its arguments
    arguments: Mapping[str, object] = field(default_factory=dict)  # kept for waits only
    timeout: float | None = None
    default_timeout: float | None = None
    timer: Timer | None = None
    child: str | None = None
    pid: int | None = None
    output: str = ""
    background: bool = False
    meant: bool = False  # detached on purpose, so its silence is no stall
    interactive: bool = False  # its model can type into it, and may be about to
    may_serve: bool = False  # as good as `meant`, if it turns out to be a server or a watcher
    wait: WaitProgress | None = None
    processes: tuple[Process, ...] = ()
    blocker: Blocker | None = None
    progress_at: float = 0.0  # its own last sign of life
    rested_at: float = 0.0  # when it was last seen to sleep or poll
    token: str = ""  # names it in a request, since some providers reuse a call's id

    def __post_init__(self) -> None:
        self.token = f"{self.id}@{round(self.started * 1000):x}"

    @property
    def label(self) -> str:
        if self.kind in (CallKind.SHELL, CallKind.SUBAGENT) and self.summary:
            return self.summary
        return f"{self.tool or 'a tool'} {self.summary}".strip()

    @property
    def rests(self) -> bool:
        """Whether it is quiet on purpose, or because it waits for a process that is at work."""
        if isinstance(self.blocker, Lock | Network):
            return self.blocker.served
        return isinstance(self.blocker, Sleeping | Polling)


@dataclass(slots=True)
class Step:
    started: float
    number: int = 1
    stamp: float | None = None  # its start as reported; None while it is only implied
    doing: Literal["", "thinking", "writing"] = ""  # empty until its first token
    wrote_at: float = 0.0  # its latest token
    streamed_at: float = 0.0  # when its agent was last seen to receive what it does not report
    provider_error: str = ""
    hung_since: float | None = None  # its agent has since tried again only because of silence


@dataclass(slots=True)
class Timeline:
    spans: deque[SpanRow] = field(default_factory=lambda: deque(maxlen=MAX_SPANS))
    model_since: float | None = None  # the start of the model's span, while that is open


@dataclass(frozen=True, slots=True)
class End:
    outcome: Outcome
    at: float
    error: str = ""
    resets_at: float | None = None
    resumes: bool = False
    context_full: bool = False
    wakes: Wake | None = None
    died: bool = False
    presumed: bool = False


@dataclass(slots=True)
class Turn:
    started: float
    step: Step
    progress_at: float
    token: str = ""  # names it in a request; it stays as it is when a poll corrects the start
    spent_before: tuple[float, int] = (0.0, 0)  # its session's cost and tokens at its start

    # What it is doing.
    calls: dict[str, Call] = field(default_factory=dict)
    retry: RetryScheduled | None = None
    phase: PhaseChanged | None = None
    timers: Mapping[TimerName, Timer] = field(default_factory=dict)  # the runtime's own

    # What it has done.
    trail: Trail = field(default_factory=Trail)
    timeline: Timeline = field(default_factory=Timeline)
    words: Words = field(default_factory=Words)
    timed_return: float = 0.0  # when a call with a limit of its own last returned
    timed_out: bool = False  # a timeout killed one of its calls
    sent_back_at: float = 0.0  # by a Stop hook
    end: End | None = None

    # How sure that is.
    read: bool = False
    unseen_until: float = 0.0  # it may have made progress until then, unobserved
    settled: bool = False
    continues: bool = False  # the agent or Unstick began it, so it belongs to the run before

    def __post_init__(self) -> None:
        self.token = self.token or f"t{round(self.started * 1000):x}"

    @property
    def outcome(self) -> Outcome | None:
        return self.end.outcome if self.end else None

    @property
    def ended_at(self) -> float | None:
        return self.end.at if self.end else None

    @property
    def died(self) -> bool:
        return self.end is not None and self.end.died

    @property
    def resumes(self) -> bool:
        return self.end is not None and self.end.resumes

    @property
    def last_words(self) -> str:
        return self.words.last

    @property
    def blocking(self) -> list[Call]:
        return [call for call in self.calls.values() if not call.background]

    @property
    def is_unseen(self) -> bool:
        """Whether it is known to do something that shows no progress."""
        return not self.phase.visible if self.phase else self.step.streamed_at > self.progress_at

    @property
    def only_waits(self) -> bool:
        """Whether all that it is doing is waiting for subagents or waits."""
        calls, kinds = self.blocking, (CallKind.SUBAGENT, CallKind.WAIT)
        return bool(calls) and all(call.kind in kinds or call.wait for call in calls)
