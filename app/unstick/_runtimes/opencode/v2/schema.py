"""The shapes of OpenCode 2's JSON. Its server describes them at `GET /openapi.json`."""

from typing import Any, Generic, TypeVar

from msgspec import field

from unstick._core.model.asks import Reply
from unstick._runtimes.opencode.schema import Amount, CallId, Id, Json, Model, Tokens, Wire

T = TypeVar("T")


class Cursor(Wire):
    next: str | None = None


class Answer(Wire, Generic[T]):
    data: T
    cursor: Cursor = field(default_factory=Cursor)


class Location(Wire):
    directory: str


class Envelope(Wire):
    type: str
    data: Any = None
    created: Amount | None = None
    location: Location | None = None


class Description(Wire):
    """A session's fields, of which several events hold some."""

    session_id: Id | None = None
    parent_id: Id | None = None
    location: Location | None = None
    title: str | None = None
    agent: str | None = None
    model: Model | None = None
    cost: Amount | None = None
    tokens: Tokens | None = None


class SessionTimes(Wire):
    updated: Amount
    busy: Amount = 0
    idle: Amount = 0


class Session(Description, kw_only=True):
    id: Id
    time: SessionTimes
    outcome: str = ""


class Error(Wire):
    message: str
    type: str = ""
    retry_after_ms: Amount | None = None


class Retry(Wire):
    attempt: Amount
    at: Amount
    error: Error


class Content(Wire):
    type: str
    text: str = ""


class ToolState(Wire):
    status: str = ""  # streaming, running, completed or error
    input: Json | str = ""  # text while it streams
    content: list[Content] = field(default_factory=list)
    error: Error | None = None
    metadata: Json | None = None


class Times(Wire):
    created: Amount = 0
    ran: Amount | None = None
    streamed: Amount | None = None
    completed: Amount | None = None


class Item(Content):
    id: CallId = ""
    name: str = ""
    state: ToolState = field(default_factory=ToolState)
    time: Times = field(default_factory=Times)


class Output(Wire):
    size: int = 0
    output: str = ""


class Input(Wire):
    """A prompt's attachments, or the source of a note that OpenCode adds."""

    text: str = ""
    description: str = ""
    files: list[Any] | None = None
    agents: list[Any] | None = None
    metadata: Json | None = None


class Message(Input, kw_only=True):
    id: str
    type: str
    time: Times
    agent: str | None = None
    model: Model | None = None
    content: list[Item] = field(default_factory=list)
    finish: str = ""
    status: str = ""  # of a compaction
    error: Error | None = None
    retry: Retry | None = None
    cost: Amount = 0
    tokens: Tokens | None = None
    command: str = ""  # one that a person typed
    output: Output | None = None
    exit: Any = None
    summary: str = ""  # of a compaction

    @property
    def is_step(self) -> bool:
        return self.type == "assistant"

    @property
    def is_open(self) -> bool:
        return self.is_step and self.time.completed is None


class Queued(Wire):
    type: str
    payload: Input
    id: str = ""
    time: Times = field(default_factory=Times)


class SessionEvent(ToolState, kw_only=True):
    """The data of any `session.*` event that is about a turn."""

    session_id: Id
    assistant_message_id: str = ""
    id: CallId = ""  # of a call
    name: str = ""
    text: str = ""
    finish: str = ""
    reason: str = ""
    started: Amount | None = None
    agent: str | None = None
    model: Model | None = None
    item: Queued | None = None


class Delta(Wire):
    session_id: str
    delta: str = ""


class Owner(Wire):
    session_id: Id | None = None
    background: bool = False  # a person's own command


class ShellTimes(Wire):
    started: Amount


class Shell(Wire):
    id: Id
    command: str
    time: ShellTimes
    metadata: Owner
    pid: int | None = None


class ShellCreated(Wire):
    info: Shell


class Ended(Wire):
    """A shell or a form."""

    id: Id
    session_id: str = ""
    status: str = ""


class Option(Wire):
    label: str
    value: Any
    description: str = ""


class Field(Wire):
    key: str
    type: str
    title: str = ""
    description: str = ""
    hidden: bool = False
    custom: bool = False
    options: list[Option] = field(default_factory=list)
    url: str = ""


class Caller(Wire):
    message_id: str = ""
    id: CallId | None = None


class FormFacts(Wire):
    tool: Caller = field(default_factory=Caller)
    server: str = ""  # the MCP server that asks
    message: str = ""


class Form(Wire):
    id: Id
    session_id: Id
    fields: list[Field]
    title: str = ""
    metadata: FormFacts = field(default_factory=FormFacts)

    @property
    def step(self) -> str | None:
        return self.metadata.tool.message_id or None


class FormCreated(Wire):
    form: Form


class Permission(Wire):
    id: Id
    session_id: Id
    action: str
    resources: tuple[str, ...]
    save: tuple[str, ...] = ()
    message: str | None = None
    metadata: Json | None = None
    source: Caller | None = None

    @property
    def step(self) -> str | None:
        return (self.source and self.source.message_id) or None


class Replied(Wire):
    session_id: Id
    request_id: Id
    reply: Reply
