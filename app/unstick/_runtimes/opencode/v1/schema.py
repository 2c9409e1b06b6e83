"""The shapes of OpenCode 1's JSON. Its server describes them at `GET /doc`."""

from typing import Any

from msgspec import UNSET, UnsetType, field

from unstick._core.model.asks import Reply
from unstick._runtimes.opencode.schema import Amount, CallId, Id, Json, Model, Tokens, Wire


class Payload(Wire):
    type: str
    properties: Any = None


class Envelope(Wire):
    payload: Payload
    directory: str = ""


class SessionTimes(Wire):
    updated: Amount
    created: Amount = 0


class Rule(Wire):
    permission: str
    action: str


class Session(Wire):
    id: Id
    title: str
    directory: str
    time: SessionTimes
    parent_id: Id | None = None
    agent: str | None = None
    model: Model | None = None
    cost: Amount | None = None
    tokens: Tokens | None = None
    permission: list[Rule] = field(default_factory=list)


class Status(Wire):
    type: str  # busy, retry, offline or idle
    attempt: Amount = 0
    next: Amount = 0
    message: str = ""


class ErrorData(Wire):
    message: str = ""
    status_code: Amount | None = None
    response_headers: dict[str, str] = field(default_factory=dict)


class Error(Wire):
    name: str
    data: ErrorData = field(default_factory=ErrorData)


class MessageTimes(Wire):
    created: Amount
    completed: Amount | None = None


class Place(Wire):
    root: str  # of the repository; "/" outside one


class Info(Wire):
    """A prompt or, if its role is assistant, a step."""

    id: str
    session_id: Id
    role: str
    time: MessageTimes
    parent_id: str = ""
    provider_id: str = ""
    model_id: str = ""
    path: Place | None = None
    finish: str | None = None
    error: Error | None = None
    summary: Any = None  # true for a step that compacts; a prompt's is an object
    structured: Any | UnsetType = UNSET

    @property
    def model_name(self) -> str:
        return f"{self.provider_id}/{self.model_id}"

    @property
    def compacts(self) -> bool:
        return self.summary is True


class PartTimes(Wire):
    start: Amount | None = None
    end: Amount | None = None


class ToolState(Wire):
    status: str = "pending"  # then running, then completed or error
    input: Json = field(default_factory=dict)
    time: PartTimes = field(default_factory=PartTimes)
    metadata: Json | None = None
    output: str = ""
    error: str = ""


class Part(Wire):
    id: str
    session_id: Id
    type: str
    text: str = ""
    synthetic: bool = False
    auto: bool = False  # of a compaction: OpenCode decided on it
    time: PartTimes | None = None  # of text parts, only the model's have one
    tool: str = ""
    call_id: CallId = ""
    state: ToolState = field(default_factory=ToolState)
    cost: Amount = 0  # of the part that finishes a step
    tokens: Tokens | None = None
    filename: str = ""  # of an attachment


class Message(Wire):
    info: Info
    parts: list[Part]

    @property
    def id(self) -> str:
        return self.info.id

    @property
    def is_step(self) -> bool:
        return self.info.role == "assistant"

    @property
    def is_open(self) -> bool:
        return self.is_step and self.info.time.completed is None


class Caller(Wire):
    message_id: str
    call_id: CallId


class Option(Wire):
    label: str
    description: str = ""


class Question(Wire):
    question: str
    options: list[Option]
    header: str = ""
    multiple: bool = False
    custom: bool = True


class Request(Wire):
    """A permission request or, if it has `questions`, a question."""

    id: Id
    session_id: Id
    tool: Caller | None = None
    permission: str = ""
    patterns: tuple[str, ...] = ()
    always: tuple[str, ...] = ()
    metadata: Json | None = None
    questions: list[Question] | None = None

    @property
    def step(self) -> str | None:
        return self.tool.message_id if self.tool else None


class Delta(Wire):
    session_id: str
    part_id: str
    delta: str


class PartUpdated(Wire):
    part: Part
    time: Amount | None = None


class MessageUpdated(Wire):
    info: Info


class SessionUpdated(Wire):
    info: Session


class StatusChanged(Wire):
    session_id: Id
    status: Status


class Failed(Wire):
    session_id: Id | None = None
    error: Error | None = None


class Replied(Wire):
    request_id: Id
    reply: Reply = Reply.ANSWER
    answers: tuple[tuple[str, ...], ...] = ()


class Chosen(Wire):
    provider_id: str
    model_id: str
    variant: str | None = None


class Settings(Wire):
    """What a prompt chose. A step has none of it, but names its prompt."""

    role: str
    parent_id: str = ""
    model: Chosen | None = None
    agent: str | None = None
    system: Any = None
    tools: Any = None
    format: Any = None


class WithSettings(Wire):
    info: Settings
