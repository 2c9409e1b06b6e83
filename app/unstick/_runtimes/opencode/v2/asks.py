"""OpenCode 2's permission requests and forms as asks."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

from unstick._adapters.ask_builders import Facts, question_ask, terminal_only_ask
from unstick._core.model.asks import Ask
from unstick._core.model.events import CallSeen
from unstick._runtimes.opencode.asks import SHELLS, listed, permission_ask
from unstick._runtimes.opencode.schema import files_in, string
from unstick._runtimes.opencode.v2 import forms
from unstick._runtimes.opencode.v2.schema import Form, Permission

NO_SESSION = "global"  # the session id of an MCP server's form
ELICITATION = "elicitation"  # the `permission` of its ask


def of_permission(
    request: Permission, directory: str, running: Mapping[str, CallSeen], at: float | None
) -> Ask:
    """The request lists a line's commands one by one. Only the call has the whole line."""
    call_id = request.source.id if request.source else None
    call = running.get(call_id or "")
    arguments = dict(call.arguments or {}) if call else None
    metadata, action = request.metadata or {}, request.action
    patches = (string(file, "patch") for file in files_in(metadata))
    if action in SHELLS:
        facts = {"background": True} if (arguments or {}).get("background") is True else metadata
    else:
        facts = metadata or {"command": string(arguments or {}, "command")}
    detail = (request.message, listed(facts, without=("files", "diff", "root")))
    return permission_ask(
        request.id,
        request.session_id,
        action,
        directory,
        metadata if arguments is None and action not in SHELLS else arguments,
        paths=request.resources if action in ("edit", "read", "external_directory") else (),
        diff="".join(patches),
        patterns=request.resources,
        detail="\n".join(filter(None, detail)),
        always=request.save,
        always_scope="in every session of this project, from now on",
        call=call_id,
        at=at,
    )


def of_form(form: Form, nearby: Iterable[CallSeen], at: float | None) -> Ask | None:
    """`nearby` are the calls that run in its directory. None if no call waits for the form."""
    session, facts = form.session_id, Facts(call=form.metadata.tool.id, at=at)
    if session == NO_SESSION:
        if not (call := _caller(form, nearby, at)):
            return None
        session = call.session
        facts.update({"call": call.call, "title": form.title, "detail": form.metadata.message})
    if questions := forms.questions(form):
        ask = question_ask(form.id, session, questions, **facts)
        return replace(ask, permission=ELICITATION) if form.session_id == NO_SESSION else ask
    links = [field.url for field in form.fields if field.url]
    facts.update(
        {"title": form.title, "detail": "\n".join([form.metadata.message, *links]).strip()}
    )
    why = "it wants a web page opened: answer it in OpenCode's terminal"
    return terminal_only_ask(form.id, session, why, permission=ELICITATION, **facts)


def _caller(form: Form, nearby: Iterable[CallSeen], at: float | None) -> CallSeen | None:
    """The latest call to one of that server's tools, or else to the tool that runs them as code."""
    prefix = re.sub(r"[^\w-]", "_", form.metadata.server) + "_"
    earlier = [call for call in nearby if at is None or (call.at or 0) <= at]
    direct = [call for call in earlier if (call.tool or "").startswith(prefix)]
    coded = [call for call in earlier if call.tool == "execute"]
    return max(direct or coded, key=lambda call: call.at or 0, default=None)
