"""What a Codex outside its daemon waits to be allowed, which it does not write down.

Its hook tells when an ask begins. Without the hook, an ask shows as a call that usually needs
approval and has not started. Nothing tells when a person answers, so that is inferred for both.
"""

import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import psutil

from unstick._adapters import ask_builders as build
from unstick._core.model.asks import AGENT, Ask, AskKind, Decision, Reply
from unstick._core.model.events import CallSeen, SessionSeen
from unstick._platform.command_lines import became, runs
from unstick._runtimes.codex.outside.hook_asks import SCRIPT, THERE, ask_of, calls_behind
from unstick._runtimes.codex.outside.hook_calls import HookCall
from unstick._runtimes.codex.outside.lines import Lines, subject
from unstick._runtimes.codex.place import Place
from unstick._runtimes.codex.translation.asks import ask_id

_STARTS_WITHIN = 2.0  # seconds; a command that needs no approval is running by then
_ITEMS = {AskKind.SHELL: "commandExecution", AskKind.EDIT: "fileChange"}
_MANAGED = "your administrator's Codex requirements cannot be checked outside its daemon"


@dataclass(slots=True)
class _Dialog:
    """An ask that Codex puts to a person once the hook has returned, and what will show its end."""

    ask: Ask
    lines: Lines
    turn: int
    calls: set[str]  # one of these waits for it
    item: str
    finished: int  # such items so far
    children: list[psutil.Process]  # Codex's so far


@dataclass(slots=True)
class _Held:
    call: HookCall
    ask: Ask
    then: _Dialog | None


class Asks:
    def __init__(self, codex: psutil.Process, place: Place, home: Path) -> None:
        self._codex, self._contained = codex, place.contained
        # An administrator may have reserved approvals in these. A login brings the second.
        self._requirements = (
            place.file("/etc/codex/requirements.toml"),
            home / "cloud-config-bundle-cache.json",
        )
        self._held: dict[str, _Held] = {}
        self._dialogs: list[_Dialog] = []

    def take(self, call: HookCall, threads: Mapping[str, Lines]) -> None:
        request = call.request
        id = ask_id(request.thread, call.at, request.tool_input)
        managed = any(file.exists() for file in self._requirements)
        facts = build.Facts(at=call.at, reserved=_MANAGED if managed else "", rules_only=True)
        lines = threads.get(request.thread)
        if not request.transcript_path:  # nothing would show that a dialog had closed
            facts["standalone"] = True
            held = _Held(
                call, ask_of(id, request, request.cwd, [], contained=self._contained, **facts), None
            )
        elif lines and lines.seen and lines.running and lines.person_approves:
            calls = calls_behind(request, lines.calls.values())
            for each in calls:
                lines.may_ask.pop(each.call, None)
            if len(calls) == 1 and calls[0].tool != SCRIPT:
                facts["call"] = calls[0].call
            # `codex exec` refuses what its hooks leave open.
            facts["at_once"] = any(t.seen and t.seen.attended is False for t in threads.values())
            ask = ask_of(
                id, request, lines.seen.directory or "", calls, contained=self._contained, **facts
            )
            held = _Held(call, ask, None if ask.at_once else self._dialog(ask, lines, calls))
        else:  # Codex's own reviewer decides, as it does unseen in the daemon
            call.release()
            return
        self._held[id] = held
        if held.ask.terminal_only:
            call.release()

    def release(self, ask: str, decision: Decision | None) -> bool:
        """False if the hook no longer waits."""
        if not (held := self._held.get(ask)):
            return False
        if not decision or decision.actor == AGENT:
            return held.call.release()
        if decision.reply is Reply.ONCE:
            return held.call.release({"behavior": "allow"})
        return held.call.release({"behavior": "deny", "message": decision.message or "Rejected."})

    def release_all(self) -> None:
        for held in self._held.values():
            held.call.release()

    @property
    def unsaved(self) -> dict[str, SessionSeen]:
        """A thread with no file is a session only while the rules consider its ask."""
        requests = (held.call.request for held in self._held.values() if held.ask.standalone)
        return {
            each.thread: SessionSeen(each.thread, directory=each.cwd, title="Unsaved session")
            for each in requests
        }

    def review(self, threads: Iterable[Lines]) -> dict[str, Ask]:
        for id, held in list(self._held.items()):
            if held.call.answer.done():
                del self._held[id]
                if held.then and not held.call.decided:
                    self._dialogs.append(held.then)
        self._dialogs = list(filter(self._is_open, self._dialogs))
        asks = [held.ask for held in self._held.values()]
        asks += (dialog.ask for dialog in self._dialogs)
        asks += (ask for lines in threads for ask in self._inferred(lines))
        return {ask.id: ask for ask in asks}

    def _dialog(self, ask: Ask, lines: Lines, calls: list[CallSeen]) -> _Dialog:
        shown = replace(ask, id=ask_id(ask.id), rules_only=False, terminal_only=THERE, reserved="")
        item = ask.call or subject(_ITEMS.get(ask.kind, "mcpToolCall"), ask.command)
        waiting = {call.call for call in calls} or set(lines.calls)
        in_a_script = any(call.tool in (SCRIPT, "wait") for call in lines.calls.values())
        if in_a_script and not ask.call and ask.kind is not AskKind.DIALOG:
            waiting = set()  # a script can return to its model and still be waiting
        finished = lines.finished[item]
        return _Dialog(shown, lines, lines.turns, waiting, item, finished, self._children())

    def _is_open(self, dialog: _Dialog) -> bool:
        lines = dialog.lines
        return (
            lines.running
            and lines.turns == dialog.turn
            and lines.finished[dialog.item] == dialog.finished
            and (not dialog.calls or not dialog.calls.isdisjoint(lines.calls))
            and not self._is_running(dialog.ask.command, besides=dialog.children)
        )

    def _inferred(self, lines: Lines) -> Iterator[Ask]:
        for call in list(lines.may_ask.values()):
            if self._is_running(call.summary or "", besides=[]):
                del lines.may_ask[call.call]
            elif time.time() - (call.at or 0) > _STARTS_WITHIN:
                yield _likely(call)

    def _is_running(self, command: str, besides: list[psutil.Process]) -> bool:
        new = (each for each in self._children() if each not in besides) if command else ()
        return any(runs(each, command) or became(each, command) for each in new)

    def _children(self) -> list[psutil.Process]:
        with suppress(psutil.Error):
            return self._codex.children()
        return []


def _likely(call: CallSeen) -> Ask:
    title, detail = "Codex seems to be asking to run a command", call.summary or ""
    if call.tool == "request_user_input":
        title = "Codex has a question"
    elif call.tool == "apply_patch" or detail.startswith("apply_patch"):
        title = "Codex seems to be asking to change files"
        detail = detail or str((call.arguments or {}).get("input", ""))
    id = ask_id(call.session, call.call)
    return build.terminal_only_ask(
        id, call.session, THERE, title=title, detail=detail, call=call.call, at=call.at
    )
