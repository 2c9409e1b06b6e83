"""Follow the rollout files that one Codex process holds open. Only its hook can be answered."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO

import psutil

from unstick._adapters.interface import Connection, Emit, RuntimeFaultError, Scope, cannot
from unstick._core.api.conversation import Conversation
from unstick._core.model import events as e
from unstick._core.model import orders
from unstick._core.model.abilities import Ability, Unavailable
from unstick._core.model.asks import Ask
from unstick._core.model.orders import SessionRef
from unstick._platform.open_files import open_paths
from unstick._platform.processes import is_alive, terminal_of
from unstick._runtimes.codex import conversation, rollout
from unstick._runtimes.codex.manifest import CODEX
from unstick._runtimes.codex.outside.asks import Asks
from unstick._runtimes.codex.outside.hook_calls import HookCalls
from unstick._runtimes.codex.outside.hooks_file import HooksFile
from unstick._runtimes.codex.outside.lines import Lines
from unstick._runtimes.codex.place import Place, home_of

EXITED = "Codex has exited"

_LOOK_EVERY = 1.0
_ONLY_READ = Unavailable(
    "this Codex runs outside its shared daemon, so Unstick can only read its files. Start plain "
    "`codex` or `codex exec --remote unix://`, or point the editor at `unstick codex-shim`"
)


@dataclass(slots=True)
class _File:
    lines: Lines = field(default_factory=Lines)
    read_to: int = 0
    opened: BinaryIO | None = None  # a container's file cannot be opened once its Codex has exited

    def close(self) -> None:
        if self.opened:
            self.opened.close()
        self.opened = None


class FileConnection(Connection):
    def __init__(self, codex: psutil.Process, homes: set[str], hook: HookCalls) -> None:
        """Each CODEX_HOME that it finds is added to `homes`. Raises `psutil.Error`."""
        if not is_alive(codex):  # though its parent has yet to notice
            raise RuntimeFaultError(EXITED)
        self._process, self._homes, self._hook = codex, homes, hook
        self._clients = (codex.pid,) if terminal_of(codex) else ()
        self._place = Place(codex.pid)
        home = self._place.file(home_of(codex))
        hooks = HooksFile(home)
        self._no_hook, self._has_hook = hooks.lack(), bool(hooks.command())
        if self._place.contained:  # what is installed here does not reach it
            self._no_hook, self._has_hook = _ONLY_READ, False
        self._files: dict[str, _File] = {}
        self._asks = Asks(codex, self._place, home)
        self._pending: dict[str, Ask] = {}
        self._unsaved: dict[str, e.SessionSeen] = {}
        self._announced: e.ServerSeen | None = None
        self._emit: Emit = lambda event: None
        self._looking = asyncio.Lock()
        self._closed = False

    async def listen(self, emit: Emit) -> None:
        await self._look()
        self._emit = lambda event: emit(self._place.translated(event))
        self._announced = None
        self._announce()
        while is_alive(self._process):
            with suppress(TimeoutError):
                async with asyncio.timeout(_LOOK_EVERY):
                    await self._hook.changed.wait()
            await self._look()
        await self._look()
        if not any(file.lines.running for file in self._files.values()):
            emit(e.ServerLeaving())
        raise RuntimeFaultError(EXITED)

    async def read(self, scope: Scope) -> e.Poll:
        await self._look()
        told = [self._summary(file.lines) for file in self._files.values()]
        told += ([seen] for seen in self._unsaved.values())
        sessions = {
            each[0].session: list(map(self._place.translated, each)) for each in told if each
        }
        return e.Poll(sessions, asks=list(self._pending.values()))

    async def perform(self, order: orders.Order) -> bool:
        match order:
            case orders.Deliver(_, ask, decision):
                if in_time := self._asks.release(ask.id, decision):
                    self._pending.pop(ask.id, None)
                    self._emit(e.AskClosed(ask.id, decision.reply))
                return in_time
            case orders.HandBack(_, ask):
                return self._asks.release(ask.id, None)
        raise cannot(order)

    async def aclose(self) -> None:
        self._closed = True
        self._asks.release_all()
        for file in self._files.values():
            file.close()

    async def conversation(
        self, session: SessionRef, before: str | None, limit: int
    ) -> Conversation | None:
        homes = list(self._homes)
        return await asyncio.to_thread(conversation.read_stored, homes, session.id, before, limit)

    async def _look(self) -> None:
        async with self._looking:
            self._hook.changed.clear()
            # Taken first: Codex writes a call down before it runs the hook.
            calls, self._hook.new = self._hook.new, []
            await self._read_files()
            everything = (file.lines for file in self._files.values())
            threads = {lines.seen.session: lines for lines in everything if lines.seen}
            for call in calls:
                self._no_hook = None
                self._asks.take(call, threads)
            self._announce()
            self._show(self._asks.review(threads.values()), self._asks.unsaved)

    async def _read_files(self) -> None:
        held = await asyncio.to_thread(self._held)
        for path in held:
            self._files.setdefault(path, _File())
            self._homes.add(str(Path(path).parents[4]))
        for path, file in list(self._files.items()):
            if held and path not in held and not file.lines.running:
                file.close()  # Codex has put that session away
            elif not (file.opened or self._closed):
                with suppress(OSError):
                    file.opened = Path(path).open("rb")  # noqa: SIM115
            if not file.opened:
                continue
            is_new = not file.read_to
            events = await asyncio.to_thread(_read_on, file.opened, file)
            for event in self._summary(file.lines) if is_new else events:
                self._emit(event)

    def _announce(self) -> None:
        lacks, notice = dict.fromkeys(Ability, _ONLY_READ), ""
        if self._no_hook:
            if self._has_hook:
                notice = f"some of its asks go unseen, because {self._no_hook.reason}"
            lacks[Ability.REPLY] = replace(_ONLY_READ, install=self._no_hook.install)
        else:
            del lacks[Ability.REPLY]
        version = next((file.lines.version for file in self._files.values()), "")
        # With no file its work cannot be followed, and with no pid it stays listed as unwatched.
        # Rules need the pid, to find an ask's repository.
        pid = self._process.pid if self._files or self._asks.unsaved else None
        if (seen := e.ServerSeen(CODEX, version, lacks, pid, notice)) != self._announced:
            self._announced = seen
            self._emit(seen)

    def _show(self, asks: dict[str, Ask], unsaved: dict[str, e.SessionSeen]) -> None:
        for name in unsaved.keys() - self._unsaved.keys():
            self._emit(unsaved[name])
        for id in self._pending.keys() - asks.keys():
            self._emit(e.AskClosed(id))
        for id in asks.keys() - self._pending.keys():
            self._emit(e.AskRaised(asks[id]))
        for name in self._unsaved.keys() - unsaved.keys():
            self._emit(e.SessionRemoved(name))
        self._pending, self._unsaved = asks, unsaved

    def _held(self) -> list[str]:
        with suppress(psutil.Error):
            paths = map(self._place.file, open_paths(self._process))
            return [str(path) for path in paths if path.match("sessions/*/*/*/rollout-*.jsonl")]
        return []

    def _summary(self, lines: Lines) -> list[e.SessionEvent]:
        events = lines.summary()
        if events and lines.seen and not lines.seen.parent:
            events[0] = replace(lines.seen, clients=self._clients)
        return events


def _read_on(opened: BinaryIO, file: _File) -> list[e.SessionEvent]:
    events = []
    with suppress(OSError, ValueError):  # it may be closed meanwhile
        opened.seek(file.read_to)
        for text in opened:
            if text.endswith(b"\n"):
                file.read_to += len(text)
                for line in rollout.decoded([text]):
                    events += file.lines.take(line)
    return events
