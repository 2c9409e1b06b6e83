"""What front ends see: plain JSON, the same in process and over the control socket.

These keys are public. Add to them; never rename one. A `*_at` is seconds since the epoch and a
`*_s` is a duration as of the row's making. Rows are never changed once published.
"""

from typing import Literal, NotRequired, TypedDict

from unstick._core.model.causes import Cause

StateName = Literal[
    "asking", "stalled", "looping", "retrying", "working", "waiting", "failed", "idle", "unknown"
]
Health = Literal["connected", "degraded", "unauthorized", "lost"]
SpanKind = Literal["model", "tool", "subagent", "ask", "retry", "silence"]
LimitName = Literal["step", "subagent", "turn", "call", "wait"]
Control = Literal[
    "extend", "cancel", "retry", "stop_command", "end_wait", "message", "goto", "dismiss", "leave"
]
NeedName = Literal["ask", "deadline", "budget", "stalled", "looping", "failed", "your_turn"]
BudgetName = Literal["cost", "tokens", "subagents", "repeats"]
CostBasis = Literal["reported", "estimated", "fallback"]
RunOutcome = Literal["finished", "cancelled", "failed", "interrupted", "running"]
Activity = Literal["working", "waiting_for_you", "stalled", "retrying"]

CONNECTING = "connecting"  # a server's `problem` until its first answer or failure


class ServerRow(TypedDict):
    id: str
    url: str
    runtime: str  # empty until it has answered
    label: str
    version: str
    health: Health
    problem: str  # why it is not plainly connected, or a standing warning
    origin: Literal["flag", "config", "found"]
    checked_at: float | None
    abilities: list[str]
    install: str | None  # an `unstick install` target that would add abilities
    skipped_events: int
    ended: bool  # its program is gone; it is listed for the sake of sessions that failed with it
    host: str | None  # None: this machine


class UnreachableRow(TypedDict):
    """An agent that is running but cannot be reached."""

    label: str
    pid: int
    directory: str
    advice: str
    install: str | None
    host: str | None  # None: this machine


class DeadlineRow(TypedDict):
    remaining_s: float  # negative when overdue; stands still while paused
    limit: LimitName
    owner: Literal["unstick", "runtime"]
    paused: bool
    at: float
    total_s: float  # from its start to its end, for a progress bar
    estimated: bool
    renews: bool  # it starts again at each sign of progress; otherwise it is a wall-clock limit
    enforced: bool  # running out will really end work
    description: str  # "step 3: 10m (limits.step)"


class OffRow(TypedDict):
    reason: str
    install: str | None  # the `unstick install` target that would turn it on


class WaitRow(TypedDict):
    reason: str
    detail: str
    fraction: float | None


class TerminalRow(TypedDict):
    pid: int
    tty: str
    multiplexer: str  # empty if there is none
    pane: str
    others: list[str]  # where else it may be, in words, if several terminals could be meant
    attach: str  # the command that shows its multiplexer in any terminal; empty if there is none


class BudgetRow(TypedDict):
    name: BudgetName
    used: float
    limit: float
    enforced: bool  # passing it will really stop the run
    description: str  # "$4.10 of $5.00 (budget.cost)", or why it cannot be counted
    kept: bool  # false: its agent reports nothing to count while it works
    basis: CostBasis  # of a cost; "fallback": a model has no known price


class RepoRow(TypedDict):
    name: str
    root: str  # the main checkout, which is the same for all its worktrees
    branch: str  # or a commit's short id, where there is no branch
    checkout: str  # the worktree that the session is in


class ChangedRow(TypedDict):
    files: int
    added: int  # lines
    removed: int


class SessionRow(TypedDict):
    id: str
    parent_id: str | None
    server: str
    directory: str
    repo: RepoRow | None
    changed: ChangedRow | None  # by its run, once that has ended, if no doubt attaches to it
    title: str
    state: StateName
    reason: str
    cause: Cause | None  # what `reason` says, as facts; null where there is nothing to explain
    quiet_s: float
    deadline: DeadlineRow | None
    worst_below: StateName | None  # the badge: the worst state among its descendants
    running: bool  # a turn is under way (as last seen, when the state is unknown)
    outcome: str | None  # of the last turn: finished, cancelled, interrupted or failed
    started_at: float | None  # of the current or last turn
    ended_at: float | None
    retry_at: float | None
    wait: WaitRow | None
    agent: str
    model: str
    cost: float  # subagents included
    tokens: int  # likewise
    policy: str | None  # set for this session and its descendants
    off: dict[Control, OffRow]  # the controls that cannot be used now; the others can
    needs_you: NeedName | None  # the first that applies
    needs_you_at: float | None  # since when
    attended: (
        bool  # a person drives it: no subagent or one-shot run, and its terminal is not closed
    )
    aside: bool  # it would need a person, but one has put that aside
    last_words: str  # the end of the agent's last message
    first_words: str  # its beginning, if `last_words` is not all of it
    warning: str  # a line between those two that warns of something
    answer_lines: int  # how many lines of text it has; 0 if that is not known
    question: str  # the sentence in which it asks something, if it does
    marks: list[Literal["question", "timed_out"]]  # its last words ask; a timeout killed a call
    terminal: TerminalRow | None
    turn: str | None  # names the current or last turn, for a request's `turn`
    call: str | None  # the command that Stop command would end, for that request's `call`
    command: str  # its text
    runtime: str
    runtime_label: str
    background: bool  # a subagent that its parent does not wait for
    cost_known: bool  # false: none was reported or can be estimated, so `cost` means nothing
    cost_estimated: bool  # `cost` holds an estimate from tokens
    metered: bool  # false: its agent has shown that it does not report as it spends
    cost_per_minute: float | None  # lately, while it runs
    budgets: list[BudgetRow]  # those that are set, the fullest first
    resets_at: float | None  # when the usage limit that stopped it lifts
    host: str | None  # None: this machine


class OptionRow(TypedDict):
    label: str
    description: str


class QuestionRow(TypedDict):
    text: str
    header: str
    options: list[OptionRow]
    multiple: bool
    free_text: bool


class DecisionRow(TypedDict):
    """Decided and being delivered. Submitting the same reply again tries at once."""

    reply: str
    actor: str
    error: str  # why the last try failed


class AskRow(TypedDict):
    id: str
    session_id: str
    kind: Literal["permission", "question"]
    permission: str
    patterns: list[str]
    server: str
    directory: str
    repo: RepoRow | None
    ancestry: list[str]  # session titles, root first
    title: str  # "Run a command", "Edit src/cart.py"
    command: str
    diff: str
    detail: str
    questions: list[QuestionRow]
    truncated: bool
    asked_at: float
    asked_at_estimated: bool
    always: list[str]  # empty: Always is not on offer
    always_scope: str
    reject_takes: list[str]  # the ids of the asks that a reject takes with it
    hidden: bool
    hand_back_at: float | None
    decision: DecisionRow | None
    held: str  # why an automatic reject is waiting, if one is
    off: OffRow | None  # why it cannot be answered now
    digest: str  # of all that is shown, for a request's `digest`
    subject: Literal["shell", "edit", "read", "tool", "question", "plan", "dialog"]
    acts_in: str  # the directory that the call acts in; `directory` is its session's
    paths: list[str]
    sandbox: str  # what it asks of the agent's sandbox
    beyond_text: bool  # no rule for its text covers it
    reserved: str  # why an administrator lets only a person allow it, and only once
    reason: str  # the agent's own
    last_words: str
    plan: str
    choices: list[OptionRow]  # the agent's ways to approve the plan; the first grants least
    runtime: str
    runtime_label: str
    follows_policy: bool  # `asks.policy` decides it, so a change to deny would reject it
    host: str | None  # None: this machine


Awake = Literal["held", "not_needed", "unavailable"]


class AwayRow(TypedDict):
    since_at: float
    until_at: float | None
    awake: Awake | None  # whether the machine is kept from idle sleep; None until it has answered


class AwayPlanRow(TypedDict):
    """What going away turns on."""

    enforce: bool
    policy: str
    ask_wait_s: float  # 0 unless a phone is set up that can change an outcome
    renew: bool  # this and the four limits are the config's; 0 is no limit
    stall_s: float
    step_s: float
    subagent_s: float
    turn_s: float
    repeats: int  # at which a loop is stopped, unless a budget says


class SpendRow(TypedDict):
    cost: float
    tokens: int
    runs: int
    runs_without_cost: int  # all or part of their cost is not known, so `cost` leaves it out
    cost_estimated: bool  # `cost` holds an estimate from tokens


class HostRow(TypedDict):
    name: str
    command: list[str]
    connected: bool
    problem: str  # why it is not
    version: str
    away: bool
    away_plan: AwayPlanRow | None  # None while it is out of contact
    announces: list[str]  # as of its supervisor


class SupervisorRow(TypedDict):
    pid: int
    demo: bool
    enforce: bool
    policy: str
    config_path: str
    passed_at: float  # its last pass; more than STALE_AFTER ago means that it has stopped
    snoozed_until: float | None
    problems: list[str]  # a bad config edit, a journal fault, an internal error
    searching: bool  # its first search for agents is not over, so the lists may lack some
    window_focused: bool  # a person is looking at the window, so notifications keep silent
    away: AwayRow | None
    away_plan: AwayPlanRow
    budget: dict[BudgetName, float]  # in force for each run; 0 is none
    today: SpendRow  # what was spent since local midnight, and by how many runs
    hosts: list[HostRow]
    today_here: SpendRow  # `today` without its hosts'
    announces: list[str]  # the ways in which it tells of its own agents: "phone", "urls"


STALE_AFTER = 10.0


class Snapshot(TypedDict):
    supervisor: SupervisorRow
    servers: list[ServerRow]
    unreachable: list[UnreachableRow]
    sessions: list[SessionRow]
    asks: list[AskRow]  # oldest first


class Entry(TypedDict):
    """One line of the journal."""

    id: int
    time: str  # ISO 8601, UTC
    action: str  # reply, cancel, stop_command, end_wait, extend, retry, policy, enforce, …
    session_id: str | None
    actor: str  # window, command line, notification, rule, policy, deadline
    outcome: str  # pending, done, failed, answered elsewhere, expired, unknown
    title: str
    ask_id: str | None
    reply: str | None
    detail: str  # what and why
    result: str  # more about the outcome
    directory: str
    runtime: str
    message: str  # what the model was told with a reject
    permission: str  # of the ask, if it is a reply
    command: str  # likewise
    patterns: list[str]  # likewise
    host: str | None  # None: this machine


class Update(Snapshot):
    """What changed: `sessions` and `asks` hold only the new and changed rows.

    A subscription's first update holds every row. Later ones follow a change within
    milliseconds, and come each second in any case (every two with no server); a slow reader gets
    them merged.
    """

    removed_sessions: list[str]
    removed_asks: list[str]
    entries: list[Entry]  # journal lines written or completed since the last update
    show: NotRequired[str]  # for a window: come forward, on this session or ask if not empty
    show_token: NotRequired[str]  # the activation token that came with `show`


class SpanRow(TypedDict):
    kind: SpanKind
    label: str
    start_at: float
    end_at: float | None  # None: still going


class ProcessRow(TypedDict):
    pid: int
    parent: int
    command: str
    cpu_percent: float
    memory: int  # resident bytes


class Detail(TypedDict):
    session: SessionRow
    spans: list[SpanRow]  # of the current or last turn, by start; they may overlap
    output: str  # the tail of the model's text and of running commands' output
    processes: list[ProcessRow]
    own_cost: float
    own_tokens: int


class StretchRow(TypedDict):
    activity: Activity
    start_at: float
    end_at: float


class RunRow(TypedDict):
    """A root session's work from a person's prompt to its end, with subagents and retries."""

    id: str
    session_id: str
    directory: str
    repo: RepoRow | None
    runtime: str
    runtime_label: str
    title: str
    outcome: RunOutcome
    reason: str
    last_words: str
    cost: float | None  # None: none was reported or can be estimated
    cost_estimated: bool
    prompt: str  # empty if its agent gives no way to read it
    answer: str  # its whole last answer
    denied: list[str]  # what was rejected in it
    stopped: list[str]  # the commands and subagents that were stopped in it
    tokens: int
    subagents: int
    retries: int
    files: int | None  # that it changed; None while it runs, or if that is not known
    commits: int | None
    files_estimated: bool  # not all of them are surely its own
    started_at: float
    ended_at: float | None
    waited_s: float  # for a person
    stretches: list[StretchRow]  # in order; a gap was not observed
    host: str | None  # None: this machine


class SuggestionRow(TypedDict):
    """A command that was approved by hand again and again, and could be a rule."""

    permission: str
    command: str
    directory: str
    times: int
    host: str | None  # None: this machine


class TotalsRow(SpendRow):
    outcomes: dict[RunOutcome, int]
    waited_s: float
    # What was done without a person, in full: allowed, rejected, cancelled, retried, stopped.
    decided: dict[str, int]


class Report(TypedDict):
    since_at: float
    until_at: float
    runs: list[RunRow]  # oldest first; the newest 2,000
    decided: list[Entry]  # without a person, oldest first; the newest 500
    suggestions: list[SuggestionRow]
    totals: TotalsRow
    missing: list[str]  # a sentence for each host that is left out
