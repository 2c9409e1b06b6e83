"""The supervisor: its parts put together, and the in-process `Backend`."""

import asyncio
import os
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack
from typing import Self

from unstick._core import present
from unstick._core import requests as r
from unstick._core.config import Config
from unstick._core.events import CallKind
from unstick._core.requests import Actor, Request, Result
from unstick._core.rows import CONNECTING, Detail, Entry, Snapshot, Update
from unstick._runtimes.interface import RuntimeFaultError, Source
from unstick._store import passwords
from unstick._store.paths import Paths
from unstick._supervisor.actions import Actions
from unstick._supervisor.desk import Desk
from unstick._supervisor.enforcer import Enforcer
from unstick._supervisor.fleet import DISCOVER_EVERY, Fleet
from unstick._supervisor.hub import Hub, until
from unstick._supervisor.ledger import Ledger
from unstick._supervisor.lock import held
from unstick._supervisor.options import Options
from unstick._supervisor.passes import Passes
from unstick._supervisor.publisher import Publisher
from unstick._supervisor.replies import Replies
from unstick._supervisor.sampler import SAMPLE_EVERY, Sampler
from unstick._supervisor.settings import Settings
from unstick._supervisor.waits import OpenCall, Waits

__all__ = ["Options", "Supervisor"]


class Supervisor:
    def __init__(
        self,
        paths: Paths,
        options: Options,
        sources: Sequence[Source],
        *,
        socket_paths: Paths | None = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        """`socket_paths` says where the lock and socket are, if not with the other files."""
        self._paths, self._socket_paths, self._options = paths, socket_paths or paths, options
        hub = self._hub = Hub(clock)
        ledger = self._ledger = Ledger(hub, paths.journal)
        self._settings = Settings(hub, ledger, paths.config, options)
        fleet = self._fleet = Fleet(hub, sources, options)
        self._waits = Waits(
            self._open_calls, lambda server, event: hub.emit(hub.state.servers[server], event)
        )
        self._sampler = Sampler(hub)
        actions = Actions(hub, fleet, ledger, self._waits)
        replies = self._replies = Replies(hub, fleet, ledger)
        self._desk = Desk(hub, fleet, ledger, actions, replies, self._sampler)
        self._publisher = Publisher(self._overview)
        enforcer = Enforcer(hub, fleet, ledger, actions, replies)
        self._passes = Passes(hub, ledger, enforcer, self._publisher, self._before_pass)
        self._snoozed_until = 0.0
        self._exit = AsyncExitStack()
        hub.on_wake_from_sleep = fleet.poke

    async def __aenter__(self) -> Self:
        """Raises `BusyError` if another process supervises."""
        hub = self._hub
        async with AsyncExitStack() as stack:
            stack.enter_context(held(self._socket_paths, "supervisor"))
            from unstick._supervisor.control import serving

            stack.callback(self._ledger.close)
            self._replies.restore(self._ledger.recover())
            for source in self._fleet.sources.values():
                stack.push_async_callback(source.aclose)
            await stack.enter_async_context(
                serving(self._socket_paths.socket, self, self._fleet, self._waits)
            )
            stack.push_async_callback(hub.aclose)
            stack.callback(self._publisher.close)
            hub.spawn("the supervisor's loop", self._passes.run())
            hub.repeat("process sampling", self._sampler.sample, SAMPLE_EVERY)
            hub.repeat("the journal's retention", self._expire, 3600)
            if self._options.discover:
                hub.repeat("discovery", self._fleet.discover, DISCOVER_EVERY)
            self._fleet.align()
            self._exit = stack.pop_all()
        return self

    async def __aexit__(self, *error: object) -> None:
        await self._exit.aclose()

    @property
    def config(self) -> Config:
        return self._hub.state.config

    def keep_running(
        self, name: str, work: Callable[[Callable[[str], None]], Awaitable[None]]
    ) -> None:
        """Run a companion task, again if it fails. It is given a way to show a standing problem."""
        self._hub.repeat(name, lambda: work(lambda problem: self._hub.report(name, problem)), 10)

    async def snapshot(self) -> Snapshot:
        return self._publisher.snapshot(self._hub.now())

    def subscribe(self, *, window: bool = False) -> AsyncGenerator[Update, None]:
        return self._publisher.subscribe(window=window)

    async def detail(self, session: str) -> Detail | None:
        state = self._hub.state
        known = state.sessions.get(session)
        return present.detail(state, known, self._hub.now()) if known else None

    async def history(
        self, *, search: str = "", session: str = "", since: float = 0, limit: int = 1000
    ) -> list[Entry]:
        return self._ledger.history(search=search, session=session, since=since, limit=limit)

    async def submit(self, request: Request, actor: Actor) -> Result:
        # Shielded: an action that has begun is seen through and journalled, whoever stops waiting.
        return await asyncio.shield(self._hub.spawn("a request", self._serve(request, actor)))

    async def _serve(self, request: Request, actor: Actor) -> Result:
        try:
            result = await self._dispatch(request, actor)
            self._passes.make()  # so that the very next snapshot shows it
        except RuntimeFaultError as error:
            return Result(False, str(error))
        except Exception as error:
            return Result(
                False, self._hub.report_error(f"a request ({type(request).__name__})", error)
            )
        return result

    async def _dispatch(self, request: Request, actor: Actor) -> Result:
        desk = self._desk
        match request:
            case r.Extend():
                return await desk.extend(request, actor)
            case r.Cancel():
                return await desk.cancel(request, actor)
            case r.RetrySession():
                return await desk.retry(request, actor)
            case r.StopCommand():
                return await desk.stop_command(request, actor)
            case r.EndWait():
                return await desk.end_wait(request, actor)
            case r.ReplyToAsk():
                return await desk.reply(request, actor)
            case r.AnswerAsk():
                return await desk.answer(request, actor)
            case r.HandBack():
                return await desk.hand_back(request, actor)
            case r.SetPolicy():
                return await desk.set_policy(request, actor)
            case r.SetEnforce():
                return self._settings.set_enforce(request.on, actor)
            case r.ReloadConfig():
                result = self._settings.reload()
                self._fleet.align()
                return result
            case r.SetPassword():
                return await self._set_password(request)
            case r.Show():
                shown = self._publisher.show(request.target)
                return Result(shown, "the window was raised" if shown else "no window is open")
            case r.Snooze():
                self._snoozed_until = self._hub.now() + request.seconds
                return Result(
                    True, f"notifications are {'snoozed' if request.seconds > 0 else 'on'}"
                )

    async def _set_password(self, request: r.SetPassword) -> Result:
        link = next(
            (each for each in self._fleet.links.values() if each.server.url == request.url), None
        )
        if link is None:
            return Result(False, "that server is not being watched")
        server, link.typed_password = link.server, request.password
        if not server.in_contact:
            server.problem = CONNECTING
        link.poke()
        await until(lambda: server.problem != CONNECTING, 15)
        if server.contact == "unauthorized":
            return Result(False, server.problem)
        stored = not self._options.demo and await passwords.store(request.url, request.password)
        where = (
            "stored in the keyring" if stored else "kept until Unstick stops: there is no keyring"
        )
        return Result(True, f"the password is {where}")

    def _before_pass(self, tick: bool) -> None:
        self._settings.confine_policy()
        self._replies.tend(self._hub.now())
        if tick:
            self._settings.watch()
            self._fleet.align()
            self._ledger.flush()

    async def _expire(self) -> None:
        self._ledger.expire()
        self._hub.state.overflow = ""  # a limit that is still exceeded says so again

    def _overview(self) -> Snapshot:
        hub = self._hub
        return {
            "supervisor": {
                "pid": os.getpid(),
                "demo": self._options.demo,
                "enforce": self.config.enforce,
                "policy": self.config.asks.policy.value,
                "config_path": str(self._paths.config),
                "passed_at": self._passes.passed_at,
                "snoozed_until": self._snoozed_until if self._snoozed_until > hub.now() else None,
                "problems": list(hub.problems.values()),
            },
            "servers": [present.server_row(server) for server in hub.state.servers.values()],
            "unreachable": self._fleet.unreachable,
            "sessions": [],
            "asks": [],
        }

    def _open_calls(self) -> list[OpenCall]:
        state = self._hub.state
        return [
            OpenCall(
                session.server,
                info.pid if (info := state.servers[session.server].info) else None,
                session.id,
                call.id,
                call.kind,
                call.arguments,
                call.started,
                call.processes[0] if call.processes else None,
            )
            for session in state.sessions.values()
            for call in (session.turn.calls.values() if session.turn else ())
            if call.kind in (CallKind.WAIT, CallKind.SHELL)
        ]
