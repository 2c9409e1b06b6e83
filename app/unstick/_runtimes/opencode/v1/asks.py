"""OpenCode 1's permission requests, questions and plans as asks."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from unstick._adapters.ask_builders import plan_ask, question_ask
from unstick._core.model.asks import Ask, AskKind, Decision, Option, Question, Reply
from unstick._core.model.size_caps import MAX_DIFF
from unstick._runtimes.opencode.asks import SHELLS, listed, permission_ask
from unstick._runtimes.opencode.clock import ServerClock
from unstick._runtimes.opencode.schema import BySession, Json, files_in, string, strings
from unstick._runtimes.opencode.v1 import schema

Answers = tuple[tuple[str, ...], ...]

NEED_THEIR_CALL = (*SHELLS, "read")  # these requests leave out where the call acts

_ALWAYS = "in every session of this directory on this server, until the server restarts"
_KEEP_PLANNING = (("No",),)  # any other answer at all starts the work
_PLAN = re.compile(r"Plan at (.+) is complete\. Would you like to switch to the build agent")


class V1Asks:
    def __init__(self, clock: ServerClock, *, is_local: bool) -> None:
        self._clock = clock
        self._is_local = is_local
        self._plans: BySession[bool] = BySession()  # by ask
        self._refusals: BySession[Answers] = BySession()  # likewise
        self._roots: BySession[str] = BySession()

    def note(self, step: schema.Info) -> None:
        """A plan is named from the repository's root, which only a step tells."""
        if step.path:
            self._roots[step.session_id] = step.path.root

    def ask(
        self, request: schema.Request, directory: str, arguments: Json | None, now: float
    ) -> Ask:
        call = request.tool.call_id if request.tool else None
        at = self._clock.made_at(request.id, now)
        if request.questions is None:
            return replace(_permission(request, directory, arguments), call=call, at=at)
        match request.questions:
            case [schema.Question(question, custom=False)] if named := _PLAN.match(question):
                self._plans[request.id] = True
                plan = self._plan(request.session_id, named[1])
                return plan_ask(request.id, request.session_id, plan, call=call, at=at)
        questions = map(_question, request.questions)
        return question_ask(request.id, request.session_id, questions, call=call, at=at)

    def answers(self, ask: Ask, decision: Decision) -> Answers:
        """A real reject takes no message and ends the turn, so a reject is sent as an answer."""
        is_reject = decision.reply is Reply.REJECT
        if ask.kind is AskKind.PLAN:
            return _KEEP_PLANNING if is_reject else (("Yes",),)
        if not is_reject:
            return decision.answers
        self._refusals[ask.id] = ((decision.message,),) * len(ask.questions)
        return self._refusals[ask.id]

    def meaning(self, replied: schema.Replied) -> Reply:
        if self._plans.pop(replied.request_id, False):
            return Reply.REJECT if replied.answers == _KEEP_PLANNING else Reply.ONCE
        is_refusal = self._refusals.pop(replied.request_id, None) == replied.answers
        return Reply.REJECT if is_refusal else replied.reply

    def _plan(self, session: str, path: str) -> str:
        if self._is_local and (root := self._roots.get(session)):
            with suppress(OSError, ValueError):
                if (file := Path(root, path)).is_file():
                    with file.open(encoding="utf-8-sig", errors="replace") as text:
                        return text.read(MAX_DIFF + 1)
        return f"The plan is in {path}, which Unstick cannot read. Read it in OpenCode."


def _permission(request: schema.Request, directory: str, arguments: Json | None) -> Ask:
    metadata, permission = request.metadata or {}, request.permission
    paths = _paths(metadata)
    moved_to = [path for file in files_in(metadata) for path in strings(file, "movePath")]
    given = {**(arguments or {}), **{k: v for k, v in metadata.items() if v is not None}}
    return permission_ask(
        request.id,
        request.session_id,
        permission,
        directory,
        given,
        paths=paths,
        diff=string(metadata, "diff"),
        patterns=(*request.patterns, *moved_to),
        detail=_detail(permission, metadata, given),
        always=request.always,
        always_scope=_ALWAYS,
        always_shared=True,  # OpenCode 1.19 itself answers only the same session's waiting asks
        truncated=arguments is None and permission in NEED_THEIR_CALL,
    )


def _paths(metadata: Json) -> list[str]:
    if files := files_in(metadata):  # then `filepath` is their names, joined
        return [path for file in files for path in strings(file, "filePath", "movePath")]
    folders = metadata.get("directories")
    others = (
        [each for each in folders if isinstance(each, str)] if isinstance(folders, list) else []
    )
    return [*strings(metadata, "filepath"), *others]


def _detail(permission: str, metadata: Json, given: Json) -> str:
    if permission in SHELLS:
        return ""
    # The request of an MCP tool says nothing of its arguments.
    return listed(metadata or given, without=("diff", "files", "patterns"))


def _question(question: schema.Question) -> Question:
    options = tuple(Option(option.label, option.description) for option in question.options)
    return Question(question.question, question.header, options, question.multiple, question.custom)
