"""The requests that Codex sends when it needs a person. Unknown fields are ignored."""

from typing import Any, Literal

from msgspec import Struct, field

from unstick._runtimes.codex.schema import Json, Shape


class CommandApproval(Shape):
    item_id: str
    command: str
    kind: str = "command"
    cwd: str | None = None
    reason: str | None = None
    started_at_ms: int | None = None
    environment_id: str | None = None
    network_approval_context: Any = None
    additional_permissions: Any = None
    available_decisions: list[Any] | None = None


class ChangeApproval(Shape):
    item_id: str
    reason: str | None = None
    grant_root: str | None = None
    started_at_ms: int | None = None


class Choice(Shape):
    label: str
    description: str = ""


class InputQuestion(Shape):
    id: str
    question: str
    header: str = ""
    is_other: bool = False
    is_secret: bool = False
    options: list[Choice] | None = None


class InputRequest(Shape):
    item_id: str
    questions: list[InputQuestion]
    is_blocking: bool = True


class ToolApprovalMeta(Struct):
    codex_approval_kind: str
    tool_name: str
    tool_params: Any = None
    persist: list[str] | str = []


class ToolApproval(Shape):
    """An MCP elicitation that is really Codex asking whether a tool may run."""

    server_name: str
    message: str
    requested_schema: Json
    meta: ToolApprovalMeta = field(name="_meta")


class FormRequest(Shape):
    """An MCP server's own request for input."""

    server_name: str
    message: str
    mode: Literal["form"]
    requested_schema: Json
    turn_id: str | None = None
