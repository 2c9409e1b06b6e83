"""Follow the rollout files that one Codex process holds open. Nothing can be sent to it."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import psutil

from unstick._adapters import ask_builders as build
from unstick._adapters.interface import Connection, Emit, RuntimeFaultError, Scope
from unstick._core.api.conversation import Conversation
from unstick._core.model import events as e
from unstick._core.model.abilities import Ability, Unavailable
from unstick._core.model.asks import Ask
from unstick._core.model.orders import SessionRef
from unstick._platform.command_lines import became, runs
from unstick._platform.processes import is_alive, terminal_of
from unstick._runtimes.codex import conversation, rollout
from unstick._runtimes.codex.manifest import CODEX
from unstick._runtimes.codex.outside.lines import Lines
from unstick._runtimes.codex.translation.asks import ask_id

_LOOK_EVERY = 1.0
_STARTS_WITHIN = 2.0  # seconds; a command that needs no approval is running by then
_ONLY_READ = Unavailable(
    "this Codex runs outside its shared daemon, so Unstick can only read its files. Start plain "
    "`codex` or `codex exec --remote unix://`, or point the editor at `unstick codex-shim`"
)
_EXITED = "Codex has exited"
_THERE = "Only the program that started this Codex can answer it"


@dataclass(slots=True)
class _File:
    lines: Lines = field(default_factory=Lines)
    read_to: int = 0


class FileConnection(Connection):
    def __init__(self, pid: int, homes: set[str]) -> None:
        """Each CODEX_HOME that it finds is added to `homes`."""
        try:
            self._process = psutil.Process(pid)
            self._clients = (pid,) if terminal_of(self._process) else ()
        except psutil.Error as error:
            raise RuntimeFaultError(_EXITED) from error
        if not is_alive(self._process):  # though its parent has yet to notice
            raise RuntimeFaultError(_EXITED)
        self._homes = homes
        self._files: dict[str, _File] = {}
        self._asks: dict[str, Ask] = {}
        self._emit: Emit = lambda event: None
        self._looking = asyncio.Lock()

    async def listen(self, emit: Emit) -> None:
        await self._look()
        versions = (file.lines.version for file in self._files.values())
        lacks = dict.fromkeys(Ability, _ONLY_READ)
        emit(e.ServerSeen(CODEX, next(versions, ""), lacks, self._process.pid))
        self._emit = emit
        while is_alive(self._process):
            await asyncio.sleep(_LOOK_EVERY)
            await self._look()
        await self._look()
        if not any(file.lines.running for file in self._files.values()):
            emit(e.ServerLeaving())
        raise RuntimeFaultError(_EXITED)

    async def read(self, scope: Scope) -> e.Poll:
        await self._look()
        told = (self._summary(file.lines) for file in self._files.values())
        sessions = {events[0].session: events for events in told if events}
        return e.Poll(sessions, asks=list(self._asks.values()))

    async def conversation(
        self, session: SessionRef, before: str | None, limit: int
    ) -> Conversation | None:
        homes = list(self._homes)
        return await asyncio.to_thread(conversation.read_stored, homes, session.id, before, limit)

    async def _look(self) -> None:
        async with self._looking:
            held = await asyncio.to_thread(self._held)
            for path in held:
                self._files.setdefault(path, _File())
                self._homes.add(str(Path(path).parents[4]))
            for path, file in list(self._files.items()):
                if held and path not in held and not file.lines.running:
                    continue  # Codex has put that session away
                is_new = not file.read_to
                events = await asyncio.to_thread(_read_on, path, file)
                for event in self._summary(file.lines) if is_new else events:
                    self._emit(event)
            self._review_asks()

    def _held(self) -> list[str]:
        with suppress(psutil.Error):
            paths = (Path(file.path) for file in self._process.open_files())
            return [str(path) for path in paths if path.match("sessions/*/*/*/rollout-*.jsonl")]
        return []

    def _summary(self, lines: Lines) -> list[e.SessionEvent]:
        events = lines.summary()
        if events and lines.seen and not lines.seen.parent:
            events[0] = replace(lines.seen, clients=self._clients)
        return events

    def _review_asks(self) -> None:
        """An ask is not written, but shows as a call that needs approval and has not started."""
        before, self._asks = self._asks, {}
        for lines in (file.lines for file in self._files.values()):
            for call in list(lines.may_ask.values()):
                if call.summary and self._is_running(call.summary):
                    del lines.may_ask[call.call]
                elif time.time() - (call.at or 0) > _STARTS_WITHIN:
                    ask = _ask(call)
                    self._asks[ask.id] = ask
        for id in before.keys() - self._asks.keys():
            self._emit(e.AskClosed(id))
        for id in self._asks.keys() - before.keys():
            self._emit(e.AskRaised(self._asks[id]))

    def _is_running(self, command: str) -> bool:
        with suppress(psutil.Error):
            return any(runs(c, command) or became(c, command) for c in self._process.children())
        return False


def _read_on(path: str, file: _File) -> list[e.SessionEvent]:
    events = []
    with suppress(OSError), Path(path).open("rb") as opened:
        opened.seek(file.read_to)
        for text in opened:
            if text.endswith(b"\n"):
                file.read_to += len(text)
                for line in rollout.decoded([text]):
                    events += file.lines.take(line)
    return events


def _ask(call: e.CallSeen) -> Ask:
    return build.terminal_only_ask(
        ask_id(call.session, call.call),
        call.session,
        _THERE,
        title="Codex seems to be asking to run a command"
        if call.summary
        else "Codex has a question",
        detail=call.summary or "",
        call=call.call,
        at=call.at,
    )
