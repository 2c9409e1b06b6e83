"""A run: a root session's work from a person's prompt to its end, subagents and retries included.

The journal stores it, so it outlives the agent's process and Unstick's. These field names are a
stored format: add fields with defaults, and rename none.
"""

from dataclasses import dataclass, field

from unstick._core.api.rows import Activity, BudgetName, ChangedRow, NeedName, RepoRow, RunOutcome
from unstick._core.model.config import Budget
from unstick._core.model.spending import Charge


@dataclass(slots=True)
class Run:
    id: str
    session_id: str
    started: float
    turn_started: float  # of its latest turn, by which it is recognised after a restart
    seen_at: float  # when it was last observed
    directory: str = ""
    title: str = ""
    family: str = ""
    runtime: str = ""
    runtime_label: str = ""
    server: str = ""
    url: str = ""
    pid: int | None = None  # of its server, if that is local
    outcome: RunOutcome = "running"
    reason: str = ""
    ended: float | None = None
    last_words: str = ""
    cost: float = 0.0  # estimates included; 0: not known, unless it is `free`
    tokens: int = 0
    subagents: int = 0
    retries: int = 0
    # Each session's totals of cost and tokens, as far as they are counted above.
    counted: dict[str, tuple[float, int]] = field(default_factory=dict)
    stretches: list[tuple[Activity, float, float]] = field(default_factory=list)
    waited: float = 0.0  # for a person
    raised: dict[BudgetName, float] = field(default_factory=dict)  # in place of the config's
    died: bool = False  # its program ended under it, so no runtime may ever list it again
    dismissed: bool = False
    stall_dismissed: bool = False  # of a command that outlived its turn
    need: NeedName | None = None  # as last presented
    withdrawn: bool = False  # its session proved to be a subagent, so it was never a run
    prompted_after_reset: bool = False
    repo: RepoRow | None = None
    files: int | None = None  # that it changed; None until it has ended, or if that is not known
    commits: int | None = None
    changed: ChangedRow | None = None  # only if the changes are surely this run's, and whole
    charges: list[Charge] = field(default_factory=list)  # they make up `cost` and `tokens`
    estimated: bool = False  # `cost` holds an estimate
    free: bool = False  # it used only models that cost nothing
    at_fallback: float = 0.0  # its tokens of no known price, at the fallback price; not in `cost`
    prompt: str = ""
    answer: str = ""  # its whole last answer; `last_words` is the end of it
    answered_at: float | None = None  # the `ended` for which `answer` was read


@dataclass(frozen=True, slots=True)
class Absence:
    """The latest time that a person went away. Stored like a run."""

    since: float
    until: float | None = None
    budget: Budget | None = None
    over: bool = False
