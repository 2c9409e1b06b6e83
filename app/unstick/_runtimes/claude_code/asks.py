"""Permission requests, questions and dialogs as asks, and decisions as the plugin's orders."""

import json
import posixpath
from typing import Any

import msgspec

from unstick._adapters import ask_builders as build
from unstick._adapters.ask_builders import Facts
from unstick._adapters.interface import RefusedError
from unstick._adapters.mcp_forms import form_content, form_questions
from unstick._adapters.wait_calls import wait_ask
from unstick._core.approval.subjects import absolute, as_shown
from unstick._core.model.asks import Ask, Decision, Option, Question, Reply
from unstick._runtimes.claude_code import always, edits
from unstick._runtimes.claude_code.tool_paths import named_paths
from unstick._runtimes.claude_code.wire import Loop, Request, Settle

FORM = "Elicitation"  # the plugin's word, in place of a tool's name
IN_TERMINAL = "it is waiting in Claude Code's own terminal or editor"
_WITH_LEAD = "it is waiting in the terminal of its team's lead"
_UNREADABLE = "Unstick cannot read this form: answer in the terminal"
_DIALECTS = {"Bash": "posix", "Monitor": "posix", "PowerShell": "powershell"}
_READERS = ("Read", "Grep", "Glob", "LSP")
_SUBJECTS = ("url", "query", "pattern", "skill", "subagent_type")
_CHECKED = "_unstick"  # the plugin's own mark on a call of the wait tool
_PLAN_KEYS = ("plan", "planFilePath")
_PLAN_MODES = {"Yes, manually approve edits": "default", "Yes, auto-accept edits": "acceptEdits"}
_DIALOGS = {
    "permission prompt": "Claude Code asks for a permission",
    "input needed": "Claude Code waits for input",
    "goal proposal": "Claude Code proposes a goal",
    "sandbox request": "A sandboxed command asks to reach the network",
    "worker request": "A teammate asks for a permission",
}


class _Question(msgspec.Struct, rename="camel"):
    question: str
    header: str = ""
    options: tuple[Option, ...] = ()
    multi_select: bool = False


def asks_of(loop: Loop) -> list[Ask]:
    if loop.requests or not (waiting := loop.waiting):
        return [_ask(loop, request) for request in loop.requests]
    idle = not loop.running
    return [dialog(loop.id, waiting.reason, waiting.since, IN_TERMINAL, standalone=idle)]


def dialog(session: str, reason: str, since: float, why: str, *, standalone: bool = False) -> Ask:
    """A dialog of which only the kind is known."""
    return build.terminal_only_ask(
        f"{round(since * 1000):x}-{session}{'-idle' if standalone else ''}",
        session,
        why,
        title=_DIALOGS.get(reason, "Claude Code shows a dialog"),
        detail=f"Claude Code shows a dialog: {reason}.",
        at=since,
        standalone=standalone,
    )


def order_for(request: Request, decision: Decision) -> Settle:
    order = Settle(request.id, {"behavior": "allow"})
    if request.tool == FORM:
        order.decision = {"action": "decline"}
        if decision.reply is Reply.ANSWER:
            content = form_content(request.input.get("schema"), decision.answers)
            order.decision = {"action": "accept", "content": content}
    elif decision.reply is Reply.REJECT:
        order.decision = {"behavior": "deny", "message": decision.message}
    elif request.tool in ("ExitPlanMode", "AskUserQuestion") and request.truncated:
        raise RefusedError("it is too long to be answered from here: answer in the terminal")
    elif request.tool == "ExitPlanMode":  # its dialog stays up unless its input comes back
        mode = _PLAN_MODES.get(decision.choice, "default")
        order.decision["updatedInput"] = request.input
        order.decision["updatedPermissions"] = [
            {"type": "setMode", "mode": mode, "destination": "session"}
        ]
    elif decision.reply is Reply.ALWAYS:
        order.decision["updatedPermissions"] = always.updates(request)
    elif decision.reply is Reply.ANSWER:
        pairs = zip(_questions(request), decision.answers, strict=False)
        order.answers = {question.text: ", ".join(chosen) for question, chosen in pairs}
    return order


def _ask(loop: Loop, request: Request) -> Ask:
    key = request.id
    facts = Facts(call=request.call, at=request.raised, truncated=request.truncated)
    facts["reserved"] = request.reserved
    if request.terminal is None:
        facts["hidden"], facts["hand_back_at"] = request.hidden, request.hand_back
        facts["at_once"] = request.at_once
    else:  # The held ask is over. This one keeps the session's clocks paused until it is answered.
        for_lead = request.for_lead or (loop.waiting and loop.waiting.reason == "worker request")
        key, facts["terminal_only"] = f"terminal-{key}", _WITH_LEAD if for_lead else IN_TERMINAL
    if request.tool == FORM:
        return _form(key, loop, request, facts)
    if request.tool == "ExitPlanMode":
        facts["detail"] = _json({k: v for k, v in request.input.items() if k not in _PLAN_KEYS})
        facts["choices"] = tuple(map(Option, _PLAN_MODES))
        return build.plan_ask(key, loop.id, str(request.input.get("plan") or ""), **facts)
    if request.tool == "AskUserQuestion":
        if questions := _questions(request):
            return build.question_ask(key, loop.id, questions, **facts)
        facts["terminal_only"] = _UNREADABLE
    facts["always"], facts["always_scope"] = always.reach(request), always.scope(request)
    if request.tool in _DIALECTS and "command" in request.input:
        return _shell(key, loop, request, facts)
    return _tool(key, loop, request, facts)


def _shell(key: str, loop: Loop, request: Request, facts: Facts) -> Ask:
    given, project = request.input, loop.directory or ""
    facts["reason"] = str(given.get("description") or "")
    if given.get("dangerouslyDisableSandbox"):
        facts["sandbox"], facts["beyond_text"] = "It would run outside the sandbox.", True
    if given.get("run_in_background") or request.tool == "Monitor":
        facts["detail"] = "It would run in the background."
    known = {"command", "description", "timeout", "timeout_ms", "run_in_background"}
    if rest := {k: v for k, v in given.items() if k not in known | {"dangerouslyDisableSandbox"}}:
        facts["detail"], facts["beyond_text"] = _json(rest), True
    return build.shell_ask(
        key,
        loop.id,
        str(given["command"]),
        dialect=_DIALECTS[request.tool],
        directory=request.cwd if request.cwd != project else "",
        project=project,
        **facts,
    )


def _tool(key: str, loop: Loop, request: Request, facts: Facts) -> Ask:
    tool, given, project = request.tool, request.input, loop.directory or ""
    paths = named_paths(tool, given, request.cwd or project)
    if tool in ("Write", "Edit", "NotebookEdit") and paths:
        shown = paths[0].removeprefix(f"{project}/")
        if tool == "NotebookEdit":
            rest = {name: value for name, value in given.items() if name != "new_source"}
            diff, detail = edits.unified(shown, "", str(given.get("new_source") or "")), _json(rest)
        else:
            change = edits.written if tool == "Write" else edits.edited
            diff, detail = change(posixpath.expanduser(paths[0]), shown, given)
        facts["detail"] = detail
        return build.edit_ask(key, loop.id, paths, project, diff, **facts)
    subject = next((name for name in _SUBJECTS if given.get(name)), None)
    facts["detail"] = _json({k: v for k, v in given.items() if k not in (subject, _CHECKED)})
    if wait := wait_ask(key, loop.id, tool, given, project, facts):
        return wait
    if subject:
        facts["patterns"] = (str(given[subject]),)
    permission = "task" if tool == "Agent" else tool.lower()
    if tool in _READERS and paths:
        if given.keys() == {"file_path"}:
            del facts["detail"]
        return build.read_ask(key, loop.id, paths, project, permission=permission, **facts)
    if not subject:
        file = given.get("file_path")
        facts["patterns"] = (as_shown(absolute(str(file), project), project) if file else "*",)
    return build.tool_ask(key, loop.id, permission, paths=paths, directory=project, **facts)


def _form(key: str, loop: Loop, request: Request, facts: Facts) -> Ask:
    given = request.input
    server, message = str(given.get("server", "")), str(given.get("message", ""))
    facts["title"], facts["standalone"] = f"MCP server {server} asks for input", not request.call
    questions = () if given.get("url") else form_questions(server, message, given.get("schema"))
    if questions:
        return build.question_ask(key, loop.id, questions, **facts)
    facts["detail"] = f"{message}\n{given.get('url') or ''}".strip()
    return build.terminal_only_ask(key, loop.id, facts.get("terminal_only", _UNREADABLE), **facts)


def _questions(request: Request) -> tuple[Question, ...]:
    try:
        forms = msgspec.convert(request.input.get("questions"), list[_Question])
    except msgspec.ValidationError:
        return ()
    return tuple(Question(f.question, f.header, f.options, f.multi_select) for f in forms)


def _json(values: dict[str, Any]) -> str:
    return json.dumps(values, indent=2, ensure_ascii=False) if values else ""
