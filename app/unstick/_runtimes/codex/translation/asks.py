"""Translate Codex's requests into asks, each with the results that would answer it.

Codex takes any response as a decision, a JSON-RPC error included. So a request that is not wholly
understood becomes an ask with no results: it is shown, and left to Codex's own terminal.
"""

import hashlib
import json
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from msgspec import ValidationError, convert

from unstick._adapters import ask_builders as build
from unstick._adapters.mcp_forms import form_content, form_questions
from unstick._core.model.asks import Ask, Decision, Option, Question, Reply
from unstick._core.model.events import CallSeen
from unstick._runtimes.codex.schema import Change, Json, RequestId
from unstick._runtimes.codex.translation import requests
from unstick._runtimes.codex.translation.items import (
    LONGEST_COMMAND,
    command_line,
    mcp_tool_name,
    seconds,
    unified_diff,
)

_Ids = tuple[str, str]  # the ask's and its session's

_TERMINAL_ONLY = "Unstick cannot answer this kind of request; answer it in Codex's terminal"
# A request does not say whether it is for leaving the sandbox, but nearly all are.
OUTSIDE = "may run outside Codex's sandbox"


class Evidence(Enum):
    """What shows which answer Codex took, when two clients answer at once."""

    NONE = auto()
    COMMAND = auto()  # it runs, or ends as declined
    CALL = auto()  # any other call: how it ends
    INPUT = auto()  # it is typed before the step ends, or is not
    ANSWERS = auto()  # they are in the rollout file


@dataclass(frozen=True, slots=True)
class Pending:
    """An ask, and how to answer the request behind it."""

    ask: Ask
    results: Mapping[Reply, Json] = field(default_factory=dict)
    answer: Callable[[Sequence[Sequence[str]]], Json] | None = None
    evidence: Evidence = Evidence.NONE
    item: str = ""  # what the evidence is about

    def result(self, decision: Decision) -> Json | None:
        if decision.reply is Reply.ANSWER and self.answer:
            return self.answer(decision.answers)
        return self.results.get(decision.reply)


def pending_of(
    request: RequestId,
    method: str,
    params: Json,
    directory: str,
    changes: Mapping[str, Sequence[Change]],
    calls: Sequence[CallSeen] = (),
    *,
    contained: bool = False,
) -> Pending:
    """`calls` are the thread's unfinished calls, and `changes` their file changes, by item."""
    # Request ids start again with each daemon; turns never repeat.
    name = ask_id(request, *(params.get(key) for key in ("threadId", "turnId", "itemId")))
    ids = name, params["threadId"]
    found = None
    try:
        match method, params:
            case "item/commandExecution/requestApproval", _:
                found = _command(
                    ids, convert(params, requests.CommandApproval), directory, contained
                )
            case "item/fileChange/requestApproval", _:
                found = _change(
                    ids, convert(params, requests.ChangeApproval), directory, changes, contained
                )
            case "item/tool/requestUserInput", _:
                found = _questions(ids, convert(params, requests.InputRequest))
            case "mcpServer/elicitation/request", {"_meta": {"codex_approval_kind": _}}:
                found = _tool(ids, convert(params, requests.ToolApproval), calls)
            case "mcpServer/elicitation/request", _:
                found = _form(ids, convert(params, requests.FormRequest))
    except ValidationError:
        pass
    return found or Pending(_for_the_terminal(ids, method, params))


def unseen_ask(session: str, turn: str) -> Ask:
    """Stands for a request that Codex says it waits on, but sent to its terminal alone."""
    detail = "Codex is waiting for you"
    return build.terminal_only_ask(ask_id(session, turn), session, _TERMINAL_ONLY, detail=detail)


def ask_id(*parts: object) -> str:
    return "ask_" + hashlib.sha256(ascii(parts).encode()).hexdigest()[:20]


def _for_the_terminal(ids: _Ids, method: str, params: Json) -> Ask:
    """Say as much about it as can be told."""
    title = sandbox = ""
    match params:
        case {"serverName": str(server)}:
            asked = params.get("message") or params.get("title") or "it wants input"
            title = f"MCP server {server}: {asked}"
        case {"networkApprovalContext": {"host": str(host)}}:
            title, sandbox = f"Allow network access to {host}?", f"wants to reach {host}"
        case {"permissions": dict(wanted)}:
            title, sandbox = "Grant more permissions?", f"wants {_permissions(wanted)}"
        case {"questions": [{"question": str(question)}, *_]}:
            title = question
    said = (params.get(key) for key in ("message", "description", "url", "reason", "command"))
    return build.terminal_only_ask(
        *ids,
        _TERMINAL_ONLY,
        title=title,
        detail=_lines("" if title else method, *said),
        sandbox=sandbox,
        beyond_text=bool(sandbox),
        standalone="serverName" in params and not params.get("turnId"),
    )


def _permissions(profile: object) -> str:
    if isinstance(profile, dict):
        profile = {key: value for key, value in profile.items() if value is not None}
    return f"added permissions: {json.dumps(profile, ensure_ascii=False)}"


def _lines(*parts: object) -> str:
    return "\n".join(part for part in parts if part and isinstance(part, str))


def _decisions(always: object) -> dict[Reply, Json]:
    # `decline` lets the turn go on. Codex 0.177 takes it even where it lists only `cancel`.
    results: dict[Reply, Json] = {
        Reply.ONCE: {"decision": "accept"},
        Reply.REJECT: {"decision": "decline"},
    }
    if always:
        results[Reply.ALWAYS] = {"decision": always}
    return results


def _command(
    ids: _Ids, request: requests.CommandApproval, directory: str, contained: bool
) -> Pending | None:
    offered = request.available_decisions or ["accept"]
    if request.network_approval_context or "accept" not in offered:
        return None
    if request.kind != "command":
        return _input(ids, request) if request.kind == "writeStdin" else None
    line, extra = command_line(request.command), request.additional_permissions
    elsewhere = request.environment_id not in (None, "local")
    sandbox = f"runs with {_permissions(extra)}" if extra else OUTSIDE
    ask = build.shell_ask(
        *ids,
        line,
        directory=request.cwd or "",
        project=directory,
        contained=contained,
        reason=request.reason or "",
        sandbox=sandbox + (f", in the environment {request.environment_id}" if elsewhere else ""),
        # Leaving the sandbox is what a rule for a Codex command is for. Anything more is not.
        beyond_text=bool(extra) or elsewhere,
        call=request.item_id,
        at=seconds(request.started_at_ms),
        truncated=len(request.command) > LONGEST_COMMAND,
    )
    always = None
    for decision in reversed(offered):  # the first that is offered is the one to keep
        match decision:
            case "acceptForSession":
                always, ask = decision, replace(ask, always=(line,), always_scope="in this session")
            case {"acceptWithExecpolicyAmendment": {"execpolicy_amendment": [*words]}}:
                scope = "outside the sandbox, in every Codex session from now on"
                prefix = shlex.join(map(str, words))
                always, ask = decision, replace(ask, always=(f"{prefix} *",), always_scope=scope)
    return Pending(ask, _decisions(always), evidence=Evidence.COMMAND, item=request.item_id)


def _input(ids: _Ids, request: requests.CommandApproval) -> Pending:
    """Typing into a command that runs outside the sandbox. It may be a shell: no rule can tell."""
    ask = build.tool_ask(
        *ids,
        "write_stdin",
        title="Type into a running command?",
        patterns=(request.command,),
        reason=request.reason or "",
        sandbox="the command that gets this input runs outside Codex's sandbox",
        beyond_text=True,
        at=seconds(request.started_at_ms),
    )
    return Pending(ask, _decisions(None), evidence=Evidence.INPUT, item=request.item_id)


def _change(
    ids: _Ids,
    request: requests.ChangeApproval,
    directory: str,
    known: Mapping[str, Sequence[Change]],
    contained: bool,
) -> Pending | None:
    changes = known.get(request.item_id)
    if not changes:
        return None  # the request itself does not say what would change
    root = request.grant_root
    ask = build.edit_ask(
        *ids,
        (path for c in changes for path in (c.path, c.kind.move_path) if path),
        directory,
        unified_diff(changes),
        contained=contained,
        reason=request.reason or "",
        sandbox=f"also wants to write anywhere under {root}" if root else "",
        beyond_text=bool(root),
        always_scope="in this session",
        call=request.item_id,
        at=seconds(request.started_at_ms),
    )
    ask = replace(ask, always=(*ask.patterns, f"{root}/*") if root else ask.patterns)
    results = _decisions("acceptForSession")
    return Pending(ask, results, evidence=Evidence.CALL, item=request.item_id)


def _questions(ids: _Ids, request: requests.InputRequest) -> Pending | None:
    if not request.questions or any(question.is_secret for question in request.questions):
        return None  # answers go into the journal, where no secret belongs
    questions = tuple(
        Question(
            text=question.question,
            header=question.header,
            options=tuple(Option(o.label, o.description) for o in question.options or ()),
            free_text=question.is_other or not question.options,
        )
        for question in request.questions
    )

    def answer(answers: Sequence[Sequence[str]]) -> Json:
        given = zip(request.questions, answers, strict=False)
        return {"answers": {question.id: {"answers": list(said)} for question, said in given}}

    ask = build.question_ask(*ids, questions, blocks=request.is_blocking)
    return Pending(ask, {Reply.REJECT: answer(())}, answer, Evidence.ANSWERS, request.item_id)


def _form(ids: _Ids, request: requests.FormRequest) -> Pending | None:
    form = request.requested_schema
    if not (questions := form_questions(request.server_name, request.message, form)):
        return None
    return Pending(
        build.question_ask(*ids, questions, standalone=not request.turn_id),
        {Reply.REJECT: {"action": "decline"}},
        lambda answers: {"action": "accept", "content": form_content(form, answers)},
    )


def _tool(ids: _Ids, request: requests.ToolApproval, calls: Sequence[CallSeen]) -> Pending | None:
    meta = request.meta
    if meta.codex_approval_kind != "mcp_tool_call" or request.requested_schema.get("properties"):
        return None
    tool = mcp_tool_name(request.server_name, meta.tool_name)
    arguments = json.dumps(meta.tool_params, indent=2, ensure_ascii=False)
    ask = build.tool_ask(*ids, tool, patterns=("*",), detail=_lines(request.message, arguments))
    results: dict[Reply, Json] = {
        Reply.ONCE: {"action": "accept", "content": {}},
        Reply.REJECT: {"action": "decline"},
    }
    if "session" in meta.persist:
        ask = replace(ask, always=(tool,), always_scope="in this session")
        results[Reply.ALWAYS] = {**results[Reply.ONCE], "_meta": {"persist": "session"}}
    # The request does not name its call.
    match [c.call for c in calls if (c.tool, c.arguments) == (tool, meta.tool_params or {})]:
        case [call]:
            return Pending(ask, results, evidence=Evidence.CALL, item=call)
    return Pending(ask, results)
