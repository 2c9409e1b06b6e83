"""Copilot's asks as Unstick's, and a decision as the response that Copilot takes."""

import json
from dataclasses import replace

from unstick._adapters import ask_builders as build
from unstick._adapters.mcp_forms import form_content, form_questions
from unstick._adapters.tool_arguments import paths_in, search_of
from unstick._core.model.asks import Ask, Decision, Option, Question, Reply
from unstick._runtimes.copilot.calls import plain_diff
from unstick._runtimes.copilot.log import Json, table, text, texts, within
from unstick._runtimes.copilot.story import Pending, State

_THERE = "Answer it in Copilot."
_MANAGED = "a policy of your organisation asks a person"
_SANDBOX = ("requestSandboxBypass", "requestSandboxPermissive", "sandboxPathGrant")


def ask_id(session: str, pending: Pending) -> str:
    return f"{session}:{pending.id}"  # a model's call ids need not differ between sessions


def ask_of(state: State, pending: Pending) -> Ask:
    id, facts = ask_id(state.id, pending), build.Facts(at=pending.at, standalone=not state.running)
    if pending.request:
        return _permission(id, state, pending, facts)
    facts["call"] = pending.id
    if pending.tool == "exit_plan_mode":
        return build.plan_ask(id, state.id, text(pending.given, "summary"), **facts)
    if questions := _questions(pending.given):
        return build.question_ask(id, state.id, questions, **facts)
    facts["title"], facts["detail"] = "Copilot has a question", text(pending.given, "message")
    return build.terminal_only_ask(id, state.id, _THERE, **facts)


def _permission(id: str, state: State, pending: Pending, facts: build.Facts) -> Ask:
    request = table(pending.request, "permissionRequest")
    prompt = table(pending.request, "promptRequest")  # what its own dialog shows
    session, project, kind = state.id, state.directory or "", text(request, "kind")
    facts |= _facts(request, prompt)
    named = [text(request, key) for key in ("path", "fileName", "resolvedPath")]
    paths = [*filter(None, named), *texts(prompt, "paths")]
    if kind == "shell" and (command := text(request, "fullCommandText")):
        # A shell that is used again is still where it was first started.
        facts["truncated"] = pending.moved and "shellId" in pending.given
        # Copilot asks apart about a command's paths and addresses, and then about the command.
        facts["beyond_text"] = facts["beyond_text"] or text(prompt, "kind") != "commands"
        where = text(request, "resolvedWorkingDirectory") or text(request, "workingDirectory")
        shell = text(request, "shellType") or "bash"
        facts["reason"] = text(request, "intention")
        return build.shell_ask(
            id,
            session,
            command,
            dialect="posix" if shell == "bash" else shell,
            directory="" if where == project else where,
            project=project,
            **facts,
        )
    if kind == "write" and paths:
        edits = within(request, "fileEdits")
        paths += paths_in({"edits": edits})  # a patch can also move or delete a file
        return build.edit_ask(
            id, session, paths, project, plain_diff(text(request, "diff")), **facts
        )
    if kind == "read" and paths:
        facts["truncated"] = not pending.tool  # it may be a search, whose filters are unknown
        if search := search_of({"rg": "grep"}.get(pending.tool, pending.tool), pending.given):
            facts["patterns"], paths = search.patterns, [*search.paths, *paths]
        name = search.name if search else "read"
        return build.read_ask(id, session, paths, project, permission=name, **facts)
    if kind == "url" and (url := text(request, "url")):
        facts["patterns"], facts["reason"] = (url,), text(request, "intention")
        if command := text(pending.given, "command"):  # which may do more than fetch
            facts["detail"], facts["beyond_text"] = f"For the command: {command}", True
        return build.tool_ask(id, session, "webfetch", **facts)
    if kind in ("mcp", "custom-tool") and (tool := text(request, "toolName")):
        facts["patterns"], facts["detail"] = ("*",), _shown(request.get("args"))
        paths = paths_in(table(request, "args"))
        return build.tool_ask(id, session, tool, paths=paths, directory=project, **facts)
    if kind.startswith("extension-"):  # what an extension may do is never an extension's to grant
        facts["title"] = f"The extension {text(request, 'extensionName')} wants a permission"
        facts["detail"] = ", ".join(texts(request, "capabilities")) or _shown(request)
        return build.terminal_only_ask(id, session, _THERE, **facts)
    facts["patterns"], facts["detail"], facts["truncated"] = ("*",), _shown(request), True
    return build.tool_ask(id, session, kind or "permission", **facts)


def _facts(request: Json, prompt: Json) -> build.Facts:
    facts = build.Facts(call=text(request, "toolCallId") or None, beyond_text=False)
    notes = [text(request, "warning")]
    if text(prompt, "kind") == "path":
        notes.append(f"Outside its allowed folders: {', '.join(texts(prompt, 'paths'))}")
    if any(request.get(key) for key in _SANDBOX):
        facts["sandbox"], facts["beyond_text"] = "wants more than Copilot's sandbox allows", True
        notes.append(text(request, "requestSandboxBypassReason"))
    if request.get("managedApprovalRequired") or prompt.get("managedApprovalRequired"):
        facts["reserved"] = _MANAGED
    elif prompt.get("canOfferSessionApproval") and not facts["beyond_text"]:
        facts["always"] = tuple(f"{each} *" for each in texts(prompt, "commandIdentifiers"))
        facts["always_scope"] = "for the rest of this session"
    facts["detail"] = "\n".join(filter(None, notes))
    return facts


def _shown(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False) if value else ""


def _questions(given: Json) -> list[Question]:
    """`ask_user` takes a form, or with some models one question."""
    if question := text(given, "question"):
        options = tuple(map(Option, texts(given, "choices")))
        return [Question(question, "", options, free_text=given.get("allow_freeform") is not False)]
    message, form = text(given, "message"), table(given, "requestedSchema")
    fields = table(form, "properties")
    asked = form_questions("", "", form | {"required": list(fields)}) if fields else ()
    questions: list[Question] = []
    for each, field in zip(asked, fields.values(), strict=False):
        label = ": ".join(filter(None, (each.header, text(field, "description"))))
        words = label if questions else f"{message} ({label})"
        if len(asked) == 1 and not text(field, "description"):
            words = message or label
        free_text = each.free_text or text(field, "type") == "string"
        questions.append(replace(each, text=words, free_text=free_text))
    return questions


def response_to(pending: Pending, decision: Decision) -> Json:
    reply, message = decision.reply, decision.message
    if pending.request:
        if reply is Reply.ALWAYS:
            commands = texts(pending.request, "promptRequest", "commandIdentifiers")
            approval = {"kind": "commands", "commandIdentifiers": commands}
            return {"kind": "approve-for-session", "approval": approval}
        return {"kind": "approve-once"} if reply is Reply.ONCE else _rejection(message)
    if pending.tool == "exit_plan_mode":
        if reply is Reply.ONCE:
            return {"approved": True, "selectedAction": "interactive"}
        return {"approved": False, "feedback": message}
    if text(pending.given, "question"):
        answer = ", ".join(decision.answers[0]) if reply is Reply.ANSWER else message
        return {"answer": answer, "wasFreeform": answer not in texts(pending.given, "choices")}
    if reply is Reply.ANSWER:
        content = form_content(pending.given["requestedSchema"], decision.answers)
        return {"action": "accept", "content": content}
    return {"action": "decline"}


def _rejection(message: str) -> Json:
    return {"kind": "reject", "feedback": message}
