"""A connection to an OpenCode server, with whatever the plugin inside that server adds."""

import asyncio
import logging
from contextlib import aclosing, suppress
from dataclasses import replace

from unstick._adapters.interface import (
    Connection,
    Emit,
    Endpoint,
    RefusedError,
    RuntimeFaultError,
    Scope,
)
from unstick._core.api.conversation import Conversation
from unstick._core.model.abilities import Ability
from unstick._core.model.events import CallSeen, Event, Poll, ServerSeen, TurnStarted
from unstick._core.model.orders import MoveTimer, Order, SessionRef, StopCommand
from unstick._runtimes.opencode.via_plugin import sockets
from unstick._runtimes.opencode.via_plugin.client import (
    HeldCall,
    OutdatedError,
    PluginClient,
    Report,
)
from unstick._runtimes.opencode.via_plugin.leftovers import ending_leftovers
from unstick._store.paths import Paths

_log = logging.getLogger(__name__)

_SUPPLIED = {Ability.STOP_COMMAND, Ability.EXTEND_COMMAND, Ability.SUBAGENT_TIMEOUT}
_LOOK_EVERY = 2.0
_OUTDATED = (
    "Its plugin is from another version of Unstick: restart OpenCode. "
    "If that does not help, run `unstick install opencode` first."
)


def with_plugin(connection: Connection, paths: Paths) -> Connection:
    return _Accompanied(connection, paths)


def plugin_endpoints(paths: Paths) -> list[Endpoint]:
    """The 1.x servers that have no port, and can be reached only through their plugin."""
    sockets.remove_stale(paths)
    found = sockets.forwarding_sockets(paths)
    return [Endpoint(f"unix:{path}", pid=pid) for pid, path in sorted(found.items())]


class _Accompanied(Connection):
    """Passes everything on to `inner`, which works the same whatever becomes of the plugin."""

    def __init__(self, inner: Connection, paths: Paths) -> None:
        self._inner = inner
        self._paths = paths
        self._emit: Emit = lambda event: None
        self._server: ServerSeen | None = None  # as `inner` tells it
        self._plugin: PluginClient | None = None
        self._outdated = False
        self._revision = -1
        self._held: dict[tuple[str, str], HeldCall] = {}
        self._look_now = asyncio.Event()

    async def listen(self, emit: Emit) -> None:
        self._emit = emit
        following = asyncio.create_task(self._keep_following())
        try:
            await self._inner.listen(self._pass_on)
        finally:
            following.cancel()
            await asyncio.wait([following])

    async def read(self, scope: Scope) -> Poll:
        reading = await self._inner.read(scope)
        sessions = dict(reading.sessions)
        for held in self._held.values():
            if held.session in sessions:
                sessions[held.session] = [*sessions[held.session], held.seen()]
        return replace(reading, sessions=sessions)

    async def perform(self, order: Order) -> bool:
        match order:
            case MoveTimer(call, ends_at):
                if self._plugin is None:
                    raise RefusedError("Unstick's plugin is not answering in this OpenCode")
                self._take(await self._plugin.move(call, ends_at))
            case StopCommand(call, reason) if self._plugin and (
                held := self._held.get((call.session.id, call.id))
            ):
                async with ending_leftovers(held.pid, self._server.pid if self._server else None):
                    self._take(await self._plugin.stop(call, reason))
            case _:
                return await self._inner.perform(order)
        return True

    async def conversation(
        self, session: SessionRef, before: str | None, limit: int
    ) -> Conversation | None:
        return await self._inner.conversation(session, before, limit)

    async def aclose(self) -> None:
        await self._inner.aclose()

    def _pass_on(self, event: Event) -> None:
        if isinstance(event, ServerSeen):
            self._server = event
            self._announce()
        else:
            self._emit(event)
        # The plugin's report can overtake the stream, and then told of a session not yet known.
        if isinstance(event, CallSeen) and (held := self._held.get((event.session, event.call))):
            self._emit(held.seen())
        # OpenCode loads its plugins only when a directory is first used.
        if self._plugin is None and isinstance(event, ServerSeen | TurnStarted | CallSeen):
            self._look_now.set()

    def _announce(self) -> None:
        if (server := self._server) is None:
            return
        if self._plugin:
            lacks = {a: lack for a, lack in server.lacks.items() if a not in _SUPPLIED}
            server = replace(server, lacks=lacks)
        elif self._outdated:
            server = replace(server, notice=f"{server.notice} {_OUTDATED}".strip())
        self._emit(server)

    async def _keep_following(self) -> None:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(_LOOK_EVERY):
                    await self._look_now.wait()
            self._look_now.clear()
            pid = self._server and self._server.pid
            if not pid or (path := sockets.socket_of(self._paths, pid)) is None:
                continue
            try:
                async with aclosing(PluginClient(path)) as plugin:
                    await self._follow(plugin)
            except RuntimeFaultError as error:
                _log.debug("plugin in process %d: %s", pid, error)
                self._lose(outdated=isinstance(error, OutdatedError))
                await asyncio.sleep(_LOOK_EVERY)

    async def _follow(self, plugin: PluginClient) -> None:
        report = await plugin.report()
        self._plugin = plugin
        self._announce()
        while True:
            self._take(report)
            report = await plugin.next_report(report.revision)

    def _lose(self, *, outdated: bool) -> None:
        changed = self._plugin is not None or outdated != self._outdated
        self._plugin, self._outdated, self._revision, self._held = None, outdated, -1, {}
        if changed:
            self._announce()

    def _take(self, report: Report) -> None:
        if report.revision <= self._revision:  # overtaken by the answer to another request
            return
        before, self._revision = self._held, report.revision
        self._held = {(call.session, call.id): call for call in report.calls}
        for key, call in self._held.items():
            if before.get(key) != call:
                self._emit(call.seen())
