"""One period of contact with Codex's daemon: its stream, its polls and its orders."""

import asyncio
import re
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from msgspec import ValidationError

from unstick import __version__
from unstick._adapters.interface import Connection, Emit, RuntimeFaultError, Scope, cannot
from unstick._core.api.conversation import Conversation
from unstick._core.model import orders
from unstick._core.model.events import (
    AskRaised,
    Event,
    EventSkipped,
    Poll,
    ServerLeaving,
    ServerSeen,
)
from unstick._runtimes.codex import conversation, schema
from unstick._runtimes.codex.control import Control
from unstick._runtimes.codex.delivery import Delivery
from unstick._runtimes.codex.discovery import local_daemon
from unstick._runtimes.codex.holdups import Holdups
from unstick._runtimes.codex.manifest import CODEX, MANIFEST
from unstick._runtimes.codex.pairing import TerminalProgram
from unstick._runtimes.codex.place import Place
from unstick._runtimes.codex.requirements import Managed
from unstick._runtimes.codex.rpc import Message, OversizedError, Rpc
from unstick._runtimes.codex.terminals import Terminals
from unstick._runtimes.codex.threads import Threads
from unstick._runtimes.codex.translation.translator import UNWANTED, Translator

_LOOK_EVERY = 2.0  # seconds between looks at the terminals, as between scans for them
_EXITS_WITHIN = (0.02, 0.05, 0.1, 0.3, 0.5, 1, 1)


class CodexConnection(Connection):
    def __init__(
        self,
        rpc: Rpc,
        socket: Path,
        terminals: Callable[[], Sequence[TerminalProgram]],
        *,
        brief: bool,
        on_oversized: Callable[[], None],
        on_home: Callable[[str], None],
    ) -> None:
        """`on_home` is given the daemon's CODEX_HOME, if that is on this machine."""
        self._rpc = rpc
        self._pid = local_daemon(rpc.peer)
        self._place = Place(self._pid)
        self._socket = self._place.own_name(socket)
        self._on_oversized, self._on_home = on_oversized, on_home
        self._translator = Translator(self._place.file, contained=self._place.contained)
        local = self._pid is not None
        self._threads = Threads(rpc, self._translator, self._tell, brief=brief, local=local)
        self._terminals = Terminals(rpc, self._translator, self._tell, terminals)
        self._control = Control(rpc, self._threads)
        self._delivery = Delivery(rpc, self._threads, self._control)
        self._holdups = Holdups(rpc, self._threads, self._pid)
        self._managed = Managed()
        self._emit: Emit | None = None
        # Joining brings asks, which cannot be answered until the first poll is in.
        self._held: list[Event] | None = []
        self._version = ""
        self._changed = False

    async def listen(self, emit: Emit) -> None:
        receiving = asyncio.create_task(self._rpc.receive(self._handle))
        try:
            await self._introduce(emit)
            while not (await asyncio.wait([receiving], timeout=_LOOK_EVERY))[0]:
                if self._held is None:
                    with suppress(RuntimeFaultError):  # the next poll says what is wrong
                        await self._terminals.look()
                        for watched in list(self._translator.threads.values()):
                            await self._holdups.look(watched)
                            await self._control.withdraw_prompt(watched)
            await receiving
        except OversizedError:
            self._on_oversized()
            raise
        except RuntimeFaultError:
            if await self._exited_normally():
                emit(ServerLeaving())
            raise
        finally:
            receiving.cancel()
            await asyncio.gather(receiving, return_exceptions=True)
            await self._threads.aclose()

    async def read(self, scope: Scope) -> Poll:
        self._managed = await self._rpc.call("configRequirements/read", {}, Managed)
        problems = await self._threads.read_all(scope)
        await self._terminals.look()
        poll, waiting = self._threads.poll(problems), self._terminals.waiting
        held, self._held = self._held or [], None
        for event in held:
            self._tell(event)
        told = {**poll.sessions, **{name: [seen] for name, (seen, _) in waiting.items()}}
        return replace(
            poll,
            sessions={name: list(map(self._place.translated, told[name])) for name in told},
            asks=[*map(self._managed.reserve, poll.asks), *(ask for _, ask in waiting.values())],
        )

    async def conversation(
        self, session: orders.SessionRef, before: str | None, limit: int
    ) -> Conversation | None:
        if session.id in self._terminals.waiting:
            return None
        watched = self._translator.threads.get(session.id) or await self._threads.describe(
            session.id
        )
        return await conversation.read(self._rpc, watched, before, limit, local=self._threads.local)

    async def aclose(self) -> None:
        await self._rpc.aclose()

    async def perform(self, order: orders.Order) -> bool:
        match order:
            case orders.Deliver():
                return await self._delivery.deliver(order.ask, order.decision)
            case orders.Cancel():
                await self._control.cancel(order.session, order.below, order.note)
            case orders.Prompt(compact=True):
                await self._control.compact_and_send(order.session.id, order.text)
            case orders.Prompt(own=True):
                await self._control.retry(order.session.id, order.text)
            case orders.Prompt() | orders.Message():
                await self._control.send(order.session.id, order.text)
            case orders.StopCommand():
                await self._control.stop_command(order.call, order.reason)
            case _:
                raise cannot(order)
        return True

    async def _introduce(self, emit: Emit) -> None:
        def begin(result: schema.Initialized) -> None:
            found = re.search(r"/(\d+\.\d+\S*)", result.user_agent)
            self._version = found[1] if found else ""
            if self._pid:
                home = self._place.file(result.codex_home)
                self._on_home(str(home))
                # Terminals use only the shared daemon, and not an editor's server of that home.
                if self._leads_here(home / "app-server-control/app-server-control.sock"):
                    self._terminals.home = self._place.name_of(result.codex_home)
            self._emit = emit
            self._announce()

        hello = {
            "clientInfo": {"name": "unstick", "title": "Unstick", "version": __version__},
            "capabilities": {"experimentalApi": True, "optOutNotificationMethods": UNWANTED},
        }
        await self._rpc.call("initialize", hello, schema.Initialized, begin)
        await self._rpc.notify("initialized")

    def _leads_here(self, link: Path) -> bool:
        if self._place.contained and link.is_symlink():  # whose target is a path in the container
            return link.readlink() == self._socket
        return link.resolve() == self._socket

    async def _exited_normally(self) -> bool:
        """Codex 0.177 says no goodbye, but removes its socket unless it crashes or is killed."""
        for pause in _EXITS_WITHIN if self._pid else ():
            gone = not local_daemon(self._pid)
            if not self._place.file(self._socket).exists():
                return self._place.file("/").exists()  # a container's files go with its process
            if gone:
                break
            await asyncio.sleep(pause)
        return False

    def _announce(self) -> None:
        notice = MANIFEST.version_notice(CODEX, self._version)
        if self._changed:
            notice = (
                f"Codex {self._version} sends messages in a form that Unstick does not know, "
                "so its sessions may be shown wrongly; update Unstick"
            )
        self._tell(ServerSeen(CODEX, self._version, CODEX.lacks, self._pid, notice))

    def _tell(self, event: Event) -> None:
        if self._held is not None and not isinstance(event, ServerSeen):
            self._held.append(event)
        elif self._emit and isinstance(event, AskRaised):
            self._emit(AskRaised(self._managed.reserve(event.ask)))
        elif self._emit:
            self._emit(self._place.translated(event))

    def _handle(self, message: Message | None) -> None:
        params = (message and message.params) or {}
        thread = params.get("threadId") or ""
        if not message or not message.method or not isinstance(thread, str):
            self._tell(EventSkipped("unreadable"))
            return
        try:
            if message.id is None:
                self._delivery.observe(message.method, params)
                events = self._translator.notification(message.method, params, time.time())
            else:
                events = self._translator.request(message.id, message.method, params)
            for event in events:
                self._tell(event)
        except ValidationError:
            self._tell(EventSkipped(message.method))
            if not self._changed:
                self._changed = True
                self._announce()
        self._threads.follow(thread)
