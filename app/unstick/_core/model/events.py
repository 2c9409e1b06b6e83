"""Facts that a runtime reports.

Every event is safe to repeat and safe to receive without those before it, because a monitor
joins midstream. An `at` is when the fact became true, on this machine's clock; None means now.
Give the server's own timestamp wherever there is one: it is how a repeat is recognised. In an
event that updates a record, a None field means "no news". Text may be of any length and hold
anything; the core cleans and bounds it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal

from unstick._core.model.abilities import Ability, Runtime, Unavailable
from unstick._core.model.asks import Ask, Reply
from unstick._core.model.blocked import Blocker
from unstick._core.model.spending import Usage


class Outcome(StrEnum):
    FINISHED = "finished"
    CANCELLED = "cancelled"
    INTERRUPTED = "interrupted"  # by a restart or crash of the server
    FAILED = "failed"  # an error, or no answer at all


class CallKind(StrEnum):
    SHELL = "shell"
    SUBAGENT = "subagent"
    WAIT = "wait"  # Unstick's own wait tool
    OTHER = "other"


@dataclass(frozen=True, slots=True)
class Timer:
    """A countdown that runs outside Unstick: in the runtime, a plugin or a wait."""

    started: float
    ends_at: float | None  # None: no limit
    movable: bool = False  # Unstick can move it; such a timer is never replaced by a fixed one
    given: bool = False  # its length came from the call's own argument, not from a default
    latest: float | None = None  # it cannot be moved past this
    detaches: bool = False  # at its end the command only moves to the background


TimerName = Literal["step", "turn", "subagent"]


@dataclass(frozen=True, slots=True)
class WaitProgress:
    reason: str  # empty: the wait is over, though its call runs on
    detail: str = ""  # "model.bin: 1.2 GB of 4 GB"
    fraction: float | None = None


@dataclass(frozen=True, slots=True)
class Process:
    """One process of a local command. `created` tells it from a later one with its pid."""

    pid: int
    created: float
    parent: int = 0
    command: str = ""
    cpu_percent: float = 0.0
    memory: int = 0


@dataclass(frozen=True, slots=True)
class Wake:
    """An idle agent will start a turn by itself, on a schedule."""

    what: str  # its prompt, or what it waits for
    at: float | None = None


@dataclass(frozen=True, slots=True)
class Terminal:
    """Where a session is shown."""

    pid: int  # of the program that shows it
    tty: str = ""
    multiplexer: str = ""  # tmux, zellij, wezterm, kitty, …
    pane: str = ""  # as a person would name it: "work:2.1"
    attach: str = ""  # the command that shows the multiplexer in any terminal
    link: str = ""  # opens it in an editor. With no `tty`, its runtime has named this or `attach`.


@dataclass(frozen=True, slots=True)
class SessionSeen:
    session: str
    parent: str | None = None
    directory: str | None = None
    title: str | None = None
    agent: str | None = None
    model: str | None = None  # "provider/model"
    cost: float | None = None  # dollars so far, without subagents
    tokens: int | None = None  # likewise
    background: bool | None = None  # a subagent whose parent is not blocked on it
    attended: bool | None = None  # false for a one-shot run, which no person will prompt again
    # This user's processes that may be showing it in a terminal; several if it cannot be told.
    clients: tuple[int, ...] | None = None
    # True once the terminal that showed it was closed, while its server lives on.
    closed: bool | None = None
    # These totals are no new spending: a fork's or a reopened session's past, or learnt late.
    earlier: bool = False
    usage: Usage | None = None  # `tokens` by kind, from which a missing cost is estimated
    spent_at: float | None = None  # when the latest request in these totals ended
    costless: bool | None = None  # never estimate: its model is free, or its parent's cost has it


@dataclass(frozen=True, slots=True)
class TerminalsLocated:
    """Where a session's `clients` are. Unstick reports this itself."""

    session: str
    terminals: tuple[Terminal, ...]


@dataclass(frozen=True, slots=True)
class SessionRemoved:
    session: str


@dataclass(frozen=True, slots=True)
class TurnStarted:
    """The session is busy. Starts its first step too. No news while a turn runs."""

    session: str
    at: float | None = None
    by_agent: bool = False  # nobody prompted: a goal or a background result began it. Same run.
    # Its session's cost and tokens as it began. Without them, a turn that is first seen under way
    # is charged only from then on.
    spent_before: tuple[float, int] | None = None


@dataclass(frozen=True, slots=True)
class TurnEnded:
    """The session is idle. Its calls end and its asks expire. No news if it was idle already."""

    session: str
    outcome: Outcome = Outcome.FINISHED
    error: str = ""
    at: float | None = None
    resets_at: float | None = None  # a usage limit ended it, and lifts then
    resumes: bool = False  # the agent will start another turn by itself
    context_full: bool = False  # it failed because the conversation no longer fits its model
    wakes: Wake | None = None


@dataclass(frozen=True, slots=True)
class StepStarted:
    """A model request began. No news unless it is later than the current step's start."""

    session: str
    at: float | None = None
    number: int | None = None  # within the turn; counted by the core if not given


@dataclass(frozen=True, slots=True)
class Progressed:
    """The model produced content; never a heartbeat or keepalive. Ends a provider retry."""

    session: str
    text: str = ""  # appended to the session's live output
    thinking: bool = False
    at: float | None = None


@dataclass(frozen=True, slots=True)
class Said:
    """The model completed a message to the person; not its thinking. Send it before `TurnEnded`."""

    session: str
    text: str
    at: float | None = None


@dataclass(frozen=True, slots=True)
class PhaseChanged:
    """The turn is doing something that is neither a model step nor a running call.

    It lasts until the next phase, step, call or the turn's end. An empty name ends it.
    """

    session: str
    name: str  # completes "it is …": "compacting its context", "writing a call to `write`"
    visible: bool = True  # false: the runtime shows no progress in it, so silence proves nothing
    at: float | None = None
    waits_for: Literal["hook", "mcp"] | None = None
    subject: str = ""  # the name of that hook or MCP server


@dataclass(frozen=True, slots=True)
class TimersSeen:
    """All the limits that the runtime itself now keeps on the running turn, but for its calls'."""

    session: str
    timers: Mapping[TimerName, Timer]


@dataclass(frozen=True, slots=True)
class SilenceUnproven:
    """In a first poll: the step may have been writing until now, unseen."""

    session: str
    at: float | None = None


@dataclass(frozen=True, slots=True)
class CallSeen:
    """A tool call is running (or waits for its ask), or there is news of one that is."""

    session: str
    call: str
    tool: str | None = None
    kind: CallKind | None = None
    at: float | None = None  # its start
    summary: str | None = None  # a shell's whole command, a subagent's title, a path
    arguments: Mapping[str, object] | None = None  # compared to find loops, and to match waits
    timeout: float | None = None  # its own argument, where the unit is known; 0 is no limit
    default_timeout: float | None = None  # what the runtime applies when there is no argument
    timer: Timer | None = None  # once its real start is known; until then the core estimates
    child: str | None = None  # a subagent call's session; if never given, matched by title
    pid: int | None = None  # a shell command's process, on the server's machine
    output: str | None = None  # all output so far, or its tail; a change is progress
    background: bool | None = None  # runs on without blocking the step
    wait: WaitProgress | None = None
    mcp: str | None = None  # the name of the MCP server that serves it
    # Its model can type into it. Send False once the model has seen it and typed nothing.
    interactive: bool | None = None
    # Its model let it run on, and had no way to say why. If it serves or watches, that was meant.
    may_serve: bool | None = None
    # A command that runs on after its turn, until `CallEnded`. Every poll must tell of it, also
    # when the session is idle. It can be stopped. It can stall too, unless `background` says that
    # it was put there on purpose, as a server is.
    detached: bool = False


@dataclass(frozen=True, slots=True)
class CallEnded:
    session: str
    call: str
    result: str = ""  # the output or error; compared to find loops
    at: float | None = None
    timed_out: bool = False  # its timeout killed it


@dataclass(frozen=True, slots=True)
class ProcessesSampled:
    session: str
    call: str
    processes: tuple[Process, ...]  # the command's own process first
    active: bool = False  # since the last sample: CPU, disk or network traffic, or a new process
    blocker: Blocker | None = None  # what it waits on, once it has been quiet for a few seconds


@dataclass(frozen=True, slots=True)
class StopBlocked:
    """A Stop hook refused to let the turn end, and sent the model back to work."""

    session: str
    reason: str = ""  # what the hook told the model; compared to find loops
    at: float | None = None  # give it in a replay too, so that a repeat is recognised


@dataclass(frozen=True, slots=True)
class RetryScheduled:
    """The runtime waits until `next_at` to try its provider again."""

    session: str
    attempt: int
    next_at: float  # equal to `at` where the runtime does not say when, and may try at once
    error: str = ""
    at: float | None = None
    at_the_latest: bool = False  # it does not say when, but `next_at` is the longest that it waits


@dataclass(frozen=True, slots=True)
class Compacted:
    session: str
    at: float | None = None


SessionEvent = (
    SessionSeen
    | SessionRemoved
    | TurnStarted
    | TurnEnded
    | StepStarted
    | Progressed
    | Said
    | PhaseChanged
    | TimersSeen
    | SilenceUnproven
    | TerminalsLocated
    | CallSeen
    | CallEnded
    | ProcessesSampled
    | StopBlocked
    | RetryScheduled
    | Compacted
)


@dataclass(frozen=True, slots=True)
class AskRaised:
    ask: Ask


@dataclass(frozen=True, slots=True)
class AskClosed:
    ask: str
    reply: Reply | None = None  # how it was answered, where the runtime says


@dataclass(frozen=True, slots=True)
class ServerSeen:
    """The event stream is open. Sent first, and again whenever one of these facts changes."""

    runtime: Runtime
    version: str = ""
    lacks: Mapping[Ability, Unavailable] = field(
        default_factory=dict
    )  # as of now, plugins considered
    # Only for a process verified to be this user's, on this machine. It is what permits
    # looking at the server's commands, and what the self-approval guard looks for.
    pid: int | None = None
    notice: str = ""  # a standing warning, such as an untested version
    second_hand: bool = False  # a go-between: a runtime that reaches a session directly takes it


@dataclass(frozen=True, slots=True)
class ServerLeaving:
    """Its program is exiting normally, so work that it leaves was cancelled and did not crash."""


@dataclass(frozen=True, slots=True)
class EventSkipped:
    """An event that was unknown, malformed or too large. Counted, and otherwise ignored."""

    type: str


Event = SessionEvent | AskRaised | AskClosed | ServerSeen | ServerLeaving | EventSkipped


@dataclass(frozen=True, slots=True)
class Poll:
    """The server's own account of the present, read by request and merged with the stream.

    `sessions` tells each session's latest turn as the events that the stream would have sent,
    with their true times: `SessionSeen`, `TurnStarted`, the last few steps and calls, and
    `TurnEnded` if it is idle. A session that Unstick believes to be running on this server, and
    that is in neither `sessions` nor `unread`, was interrupted.
    """

    sessions: Mapping[str, Sequence[SessionEvent]] = field(default_factory=dict)
    unread: frozenset[str] = frozenset()  # skipped or failed: what is known of them stands
    asks: Sequence[Ask] = ()
    asks_unread: frozenset[str] = frozenset()  # sessions whose asks could not be listed
    problem: str = ""  # what could not be read, in words for the person
