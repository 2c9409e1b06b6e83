"""The parts of Codex's app-server protocol that Unstick reads. Unknown fields are ignored.

`codex app-server generate-json-schema --experimental --out DIR` prints all of it.
"""

from typing import Any, Generic, Literal, TypeVar

from msgspec import Struct, field

from unstick._adapters.provider_errors import is_full_context

Json = dict[str, Any]
RequestId = int | str
T = TypeVar("T")


class Shape(Struct, rename="camel", kw_only=True):
    pass


class Page(Struct, Generic[T], rename="camel"):
    data: list[T]
    next_cursor: str | None = None


class Status(Shape):
    type: str  # notLoaded, idle, systemError or active
    active_flags: list[str] = []  # waitingOnApproval, waitingOnUserInput

    @property
    def active(self) -> bool:
        return self.type == "active"


class Thread(Shape):
    id: str
    status: Status
    cwd: str
    parent_thread_id: str | None = None
    name: str | None = None
    preview: str = ""
    ephemeral: bool = False
    model: str | None = None
    model_provider: str = ""
    agent_nickname: str | None = None
    agent_role: str | None = None
    can_accept_direct_input: bool | None = None
    source: Any = None
    thread_source: Any = None  # a terminal says "user"
    updated_at: int = 0
    reasoning_effort: str | None = None
    path: str | None = None  # of its rollout file


class Failure(Shape):
    message: str
    additional_details: str | None = None
    codex_error_info: Any = None

    @property
    def is_usage_limit(self) -> bool:
        return bool(self.codex_error_info == "usageLimitExceeded")

    @property
    def is_full_context(self) -> bool:
        return self.codex_error_info == "contextWindowExceeded" or is_full_context(self.message)


class Turn(Shape):
    id: str
    status: str  # inProgress, completed, interrupted or failed
    items: list[Json] = []
    error: Failure | None = None
    root_turn_id: str | None = None
    started_at: int | None = None
    duration_ms: int | None = None

    @property
    def cut_short(self) -> bool:
        """It does not run and has no end on disk: its daemon died, or it has only just ended."""
        return self.status == "interrupted" and self.duration_ms is None


class ChangeKind(Struct):
    type: str  # add, delete or update
    move_path: str | None = None


class Change(Shape):
    path: str
    kind: ChangeKind
    diff: str


class AsyncQuestion(Shape):
    title: str
    options: list[str] | None = None


class Fragment(Shape):
    text: str


class Item(Shape):
    """One thing in a turn. Which of the optional fields it has depends on its type."""

    type: str
    id: str
    started_at_ms: int | None = None
    completed_at_ms: int | None = None
    status: str | None = None
    text: str = ""
    content: Any = None
    command: str = ""
    process_id: str | None = None  # Codex's own handle, not a pid
    source: str | None = None
    aggregated_output: str | None = None
    exit_code: int | None = None
    changes: list[Change] = []
    server: str = ""
    tool: str = ""
    arguments: Any = None
    result: Any = None
    error: Any = None
    query: str = ""
    path: str = ""
    duration_ms: int | None = None
    questions: list[AsyncQuestion] | None = None
    receiver_thread_ids: list[str] = []
    prompt: str | None = None
    kind: Any = None
    agent_thread_id: str = ""
    agent_path: str = ""
    review: str = ""
    fragments: list[Fragment] = []
    client_id: str | None = None


class Queued(Shape):
    id: str
    input: list[Json]


class QueueAdded(Shape):
    queued_submission: Queued


class PlanStep(Shape):
    step: str
    status: Literal["pending", "in_progress", "completed"]


class PlanUpdate(Shape):
    """The arguments of the model's `update_plan`."""

    plan: list[PlanStep]


class Terminal(Shape):
    item_id: str
    process_id: str  # Codex's own handle, not a pid
    command: str = ""


class Goal(Shape):
    status: str  # active, paused, blocked, usageLimited, budgetLimited or complete


class Initialized(Shape):
    user_agent: str  # "<first client>/<version> (…)"
    codex_home: str = ""


class ThreadResult(Shape):
    thread: Thread


class Resumed(Shape):
    thread: Thread
    initial_turns_page: Page[Turn]
    approval_policy: Any = None
    approvals_reviewer: Any = None
    sandbox: Any = None
    active_permission_profile: Json | None = None


class PreparedPlan(Shape):
    prompt: str


class ItemEntry(Shape):
    item: Json


class Account(Shape):
    account: Any = None
    requires_openai_auth: bool = False


class Config(Shape):
    projects: dict[str, Json] | None = None
    mcp_servers: dict[str, Json] | None = field(default=None, name="mcp_servers")


class ConfigResult(Shape):
    config: Config


class Hook(Shape):
    enabled: bool
    trust_status: str  # managed, trusted, untrusted or modified
    event_name: str = ""
    command: str = ""
    tool: str = ""
    source_path: str = ""
    display_order: int = 0

    @property
    def name(self) -> str:
        return self.command or self.tool or self.source_path

    @property
    def in_run_id(self) -> str:
        """A run's id is like `pre-tool-use:0:/home/me/.codex/hooks.json`, and may add a call's."""
        return f":{self.display_order}:{self.source_path}"


class Hooks(Shape):
    hooks: list[Hook]


# Notifications


class StatusChanged(Shape):
    status: Status


class Renamed(Shape):
    thread_name: str | None = None


class TurnNews(Shape):
    turn: Turn


class ItemNews(Shape):
    item: Item


class Delta(Shape):
    item_id: str
    delta: str = ""
    stdin: str = ""  # what the model typed into a command; empty for a poll


class GoalNews(Shape):
    goal: Goal | None = None


class HookRun(Shape):
    id: str
    event_name: str
    execution_mode: str = "sync"


class HookNews(Shape):
    run: HookRun


class LimitWindow(Shape):
    used_percent: float
    resets_at: int | None = None


class Limits(Shape):
    primary: LimitWindow | None = None
    secondary: LimitWindow | None = None

    @property
    def reset(self) -> int | None:
        """When the last of the windows that are used up resets."""
        full = (w for w in (self.primary, self.secondary) if w and w.used_percent >= 100)
        return max((w.resets_at for w in full if w.resets_at), default=None)


class LimitsNews(Shape):
    rate_limits: Limits


class Tokens(Shape):
    total_tokens: int
    input_tokens: int = 0  # with the next two
    cached_input_tokens: int = 0
    cache_write_input_tokens: int = 0
    output_tokens: int = 0


class TokenUsage(Shape):
    total: Tokens
    last: Tokens


class UsageNews(Shape):
    token_usage: TokenUsage


class ErrorNews(Shape):
    error: Failure
    will_retry: bool


class Resolved(Shape):
    request_id: RequestId
