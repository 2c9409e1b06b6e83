"""The supervisor: its parts put together, and the in-process `Backend`."""

import asyncio
import inspect
import os
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine, Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import partial
from typing import Any, Self

from unstick._adapters.interface import RefusedError, RuntimeFaultError, Source
from unstick._core import to_rows
from unstick._core.api import requests as r
from unstick._core.api.changes import Changes
from unstick._core.api.conversation import PAGE, Conversation
from unstick._core.api.requests import Actor, Caller, Request, Result
from unstick._core.api.rows import Detail, Entry, Report, Snapshot, Update
from unstick._core.model.config import Config
from unstick._core.model.facts import BeyondPhone, Tidied
from unstick._hosts.far_rows import FarRows
from unstick._store.config_edit import add_rules
from unstick._store.config_file import ConfigError
from unstick._store.paths import Paths
from unstick._supervisor.acting.ask_delivery import AskDelivery
from unstick._supervisor.acting.automatic import AutomaticActions
from unstick._supervisor.acting.send_and_confirm import Actions
from unstick._supervisor.acting.user_requests import UserRequests
from unstick._supervisor.away import Away
from unstick._supervisor.config_watcher import ConfigWatcher
from unstick._supervisor.context import Context
from unstick._supervisor.conversations import Conversations
from unstick._supervisor.hosts.fleet import Fleet
from unstick._supervisor.journal_writer import JournalWriter
from unstick._supervisor.main_loop import MainLoop
from unstick._supervisor.options import Options
from unstick._supervisor.pricing import find_prices
from unstick._supervisor.process_sampler import SAMPLE_EVERY, ProcessSampler
from unstick._supervisor.publisher import Publisher
from unstick._supervisor.run_words import RunWords
from unstick._supervisor.self_approval import doubt_about
from unstick._supervisor.servers.pool import ServerPool
from unstick._supervisor.servers.typed_password import try_password
from unstick._supervisor.terminal_tracker import TerminalTracker
from unstick._supervisor.unlisted_runs import UnlistedRuns
from unstick._supervisor.wait_tracker import WaitTracker, open_calls
from unstick._supervisor.workspace_tracker import WorkspaceTracker

__all__ = ["Options", "Supervisor"]

Handler = Callable[..., Result | Awaitable[Result]]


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
        context = self._context = Context(clock, options.timings)
        writer = self._writer = JournalWriter(context, paths.journal)
        config_watcher = self._config_watcher = ConfigWatcher(
            context, writer, paths.config, options
        )
        away = self._away = Away(context, writer, config_watcher)
        pool = self._pool = ServerPool(context, sources, options)
        self._waits = WaitTracker(
            lambda: open_calls(context.state),
            lambda server, event: context.emit(context.state.servers[server], event),
        )
        self._sampler, self._terminals = ProcessSampler(context), TerminalTracker(context, pool)
        actions = Actions(context, pool, writer, self._waits)
        delivery = self._delivery = AskDelivery(context, pool, writer)
        user = UserRequests(context, writer, actions, delivery, self._sampler)
        self._publisher = Publisher(self._overview)
        self._fleet = Fleet(context, self._publisher)
        automatic = AutomaticActions(context, pool, writer, actions, delivery)
        self._main_loop = MainLoop(context, writer, automatic, self._publisher, self._before_pass)
        self._snoozed_until, self._focused = 0.0, False
        self._unlisted = UnlistedRuns(context, pool)
        self._conversations = Conversations(context, pool, writer)
        self._run_words = RunWords(context, self._conversations)
        self._unpriced = asyncio.Event()
        self._workspaces = WorkspaceTracker(context, pool)
        self._exit = AsyncExitStack()
        context.on_wake_from_sleep = self._poke
        self._handlers: dict[type[Request], Handler] = {
            r.Extend: user.extend,
            r.Cancel: user.cancel,
            r.RetrySession: user.retry,
            r.SendMessage: user.send_message,
            r.StopCommand: user.stop_command,
            r.EndWait: user.end_wait,
            r.ReplyToAsk: user.reply,
            r.AnswerAsk: user.answer,
            r.HandBack: user.hand_back,
            r.SetPolicy: user.set_policy,
            r.LeaveIt: user.leave,
            r.Dismiss: user.dismiss,
            r.RaiseBudget: user.raise_budget,
            r.GoTo: self._terminals.go_to,
            r.GoAway: away.begin,
            r.ComeBack: lambda _, actor: away.end(actor),
            r.SetEnforce: lambda request, actor: config_watcher.set_enforce(request.on, actor),
            r.SetPassword: lambda request, _: try_password(
                context, pool, request, keep=not options.demo
            ),
            r.ReloadConfig: self._reload,
            r.AddRules: self._add_rules,
            r.Show: self._show,
            r.Focus: self._focus,
            r.Snooze: self._snooze,
        }

    async def __aenter__(self) -> Self:
        """Raises `BusyError` if another process supervises."""
        context, pool = self._context, self._pool
        async with AsyncExitStack() as stack:
            socket = None
            if self._options.socket:
                from unstick._control.presence import Presence

                socket = Presence(self._socket_paths, self)
                stack.push_async_callback(socket.aclose)
                socket.lock()
            stack.callback(self._writer.close)
            undelivered, absence = self._writer.recover()
            self._delivery.restore(undelivered)
            stack.callback(self._away.let_sleep)
            self._away.resume(absence)
            self._unlisted.recall()
            stack.callback(self._writer.save_runs, running_too=True)
            for source in pool.sources.values():
                stack.push_async_callback(source.aclose)
            stack.push_async_callback(self._workspaces.aclose)
            stack.push_async_callback(context.aclose)
            if socket:
                await socket.listen()
                stack.push_async_callback(socket.stop_listening)
                context.repeat("the control socket", lambda: self._stay_present(socket.mend), 2)
            stack.callback(self._publisher.close)
            context.spawn("the supervisor's loop", self._main_loop.run())
            context.repeat("looking at processes", self._look_at_processes, SAMPLE_EVERY)
            context.repeat("finding prices", lambda: find_prices(context), 3600, self._unpriced)
            context.repeat("following repositories", self._workspaces.follow, 0.1)
            context.repeat("the journal's retention", self._expire, 3600)
            if pool.searches:
                context.repeat(
                    "discovery", pool.discover, context.timings.discover, pool.search_now
                )
            self._align()
            self._exit = stack.pop_all()
        return self

    async def __aexit__(self, *error: object) -> None:
        await self._exit.aclose()

    @property
    def config(self) -> Config:
        return self._context.state.config

    def keep_running(
        self, name: str, work: Callable[[Callable[[str], None]], Awaitable[None]]
    ) -> None:
        """Run a background task, again if it fails. It is given a way to show a problem."""
        self._context.repeat(
            name, lambda: work(lambda problem: self._context.report(name, problem)), 10
        )

    def run_once(
        self,
        action: str,
        work: Callable[
            [Callable[[str], None], Callable[[str, str], None]], Coroutine[Any, Any, None]
        ],
    ) -> None:
        """Run a background task. It is given ways to journal `action` and to show problems."""
        note = partial(self._writer.note, action, "upgrade", None)
        self._context.spawn(action, work(note, self._context.report))

    async def snapshot(self) -> Snapshot:
        await self._main_loop.bring_up_to_date()
        return self._publisher.snapshot(self._context.now())

    def subscribe(self, *, window: bool = False) -> AsyncGenerator[Update, None]:
        return self._publisher.subscribe(window=window)

    async def detail(self, session: str) -> Detail | None:
        if far := self._fleet.owner(session):
            return await far[0].fetch("detail", FarRows.detail, session=far[1])
        state = self._context.state
        known = state.sessions.get(session)
        return to_rows.detail(state, known, self._context.now()) if known else None

    async def history(
        self, *, search: str = "", session: str = "", since: float = 0, limit: int = 1000
    ) -> list[Entry]:
        query: dict[str, Any] = {"search": search, "since": since, "limit": limit}
        if far := self._fleet.owner(session):
            return await far[0].fetch("history", FarRows.history, session=far[1], **query)
        own = await self._writer.history(session=session, **query)
        return await self._fleet.history(own, session=session, **query)

    async def conversation(
        self, session: str, *, before: str | None = None, limit: int = PAGE
    ) -> Conversation:
        if far := self._fleet.owner(session):
            query = {"session": far[1], "before": before, "limit": limit}
            return await far[0].fetch("conversation", FarRows.conversation, **query)
        return await self._conversations.read(session, before, limit)

    async def changes(self, session: str) -> Changes:
        if far := self._fleet.owner(session):
            return await far[0].fetch("changes", FarRows.changes, session=far[1])
        await self._main_loop.bring_up_to_date()
        return await self._workspaces.changes(session)

    async def report(self, since: float | None = None) -> Report:
        await self._main_loop.bring_up_to_date()
        return await self._fleet.report(await self._writer.report(since))

    @property
    def alone(self) -> JournalWriter:
        return self._writer

    async def submit(self, request: Request, actor: Actor) -> Result:
        return await self.serve(request, Caller(actor, "in process"))

    async def serve(self, request: Request, caller: Caller) -> Result:
        """Every request comes through here, whatever its transport."""
        handler = self._handlers[type(request)]
        if r.needs_a_person(request) and (doubt := doubt_about(caller, self._pool.agent_pids)):
            return Result(False, f"refused: {doubt}")
        if isinstance(request, r.RetrySession) and not self._may_renew_budget(caller):
            request = replace(request, same_run=True)
        if not caller.relayed:
            handler = partial(self._fleet.handle, handler)
        # Shielded: an action that has begun is seen through and journalled, whoever stops waiting.
        return await asyncio.shield(
            self._context.spawn("a request", self._handle(handler, request, caller.actor))
        )

    def _may_renew_budget(self, caller: Caller) -> bool:
        """A phone is judged by the config of the machine that it is set up on."""
        own_phone = caller.actor == "phone" and not caller.relayed
        return self.config.phone.allow or not own_phone

    def note_beyond_phone(self, asks: frozenset[str]) -> None:
        self._context.apply(BeyondPhone(asks))

    async def receive_from_wait(self, body: Any, pid: int | None) -> Any:
        return await self._waits.receive(body, pid)

    async def receive_from_agent(self, source: str, route: str, body: Any, pid: int | None) -> Any:
        if source not in self._pool.sources:
            raise RefusedError("this supervisor does not watch that runtime")
        return await self._pool.sources[source].receive(route, body, pid)

    async def _handle(self, handler: Handler, request: Request, actor: Actor) -> Result:
        try:
            answer = handler(request, actor)
            result = await answer if inspect.isawaitable(answer) else answer
            self._main_loop.make()  # so that the very next snapshot shows it
        except RefusedError as error:
            return Result(False, str(error), error.install)
        except RuntimeFaultError as error:
            return Result(False, str(error))
        except Exception as error:
            return Result(
                False, self._context.report_error(f"a request ({type(request).__name__})", error)
            )
        return result

    def _reload(self, request: r.ReloadConfig, actor: Actor) -> Result:
        result = self._config_watcher.reload()
        self._align()
        return result

    def _add_rules(self, request: r.AddRules, actor: Actor) -> Result:
        try:
            add_rules(self._paths.config, request.rules)
        except ConfigError as error:
            return Result(False, f"Not saved. {error}")
        return self._reload(r.ReloadConfig(), actor)

    def _align(self) -> None:
        self._pool.align()
        self._fleet.align()

    def _poke(self) -> None:
        self._pool.poke()
        self._fleet.poke()

    def _show(self, request: r.Show, actor: Actor) -> Result:
        shown = self._publisher.show(request)
        return Result(shown, "the window was raised" if shown else "no window is open")

    def _focus(self, request: r.Focus, actor: Actor) -> Result:
        self._focused = request.on
        return Result(True, "noted")

    def _snooze(self, request: r.Snooze, actor: Actor) -> Result:
        self._snoozed_until = self._context.now() + request.seconds
        return Result(True, f"notifications are {'snoozed' if request.seconds > 0 else 'on'}")

    def _before_pass(self, tick: bool) -> None:
        self._config_watcher.confine_policy()
        self._away.tend()
        self._workspaces.notice()
        self._run_words.notice()
        self._delivery.tend(self._context.now(), all_listed=self._unlisted.all_listed)
        if tick:
            self._config_watcher.watch()
            self._align()
            self._writer.flush()
            self._writer.count_today()
            self._unlisted.look()
            self._run_words.look()
            if self._context.state.wanted_prices:
                self._unpriced.set()

    async def _stay_present(self, mend: Callable[[], Awaitable[str]]) -> None:
        problem = await mend()
        self._writer.superseded = bool(problem)
        self._context.report("socket", problem and f"{problem}. This one does nothing by itself.")

    async def _look_at_processes(self) -> None:
        await self._sampler.sample()
        await self._terminals.look()

    async def _expire(self) -> None:
        self._writer.expire()
        self._context.apply(Tidied(hourly=True))

    def _overview(self) -> Snapshot:
        context, budget = self._context, self.config.budget
        ways = {"phone": self.config.phone.set_up, "urls": self.config.notify.urls}
        overview: Snapshot = {
            "supervisor": {
                "pid": os.getpid(),
                "demo": self._options.demo,
                "enforce": self.config.enforce,
                "policy": self.config.asks.policy.value,
                "config_path": str(self._paths.config),
                "passed_at": self._main_loop.passed_at,
                "snoozed_until": self._snoozed_until
                if self._snoozed_until > context.now()
                else None,
                "problems": list(context.problems.values()),
                "searching": self._pool.searching,
                "window_focused": self._focused and self._publisher.has_window,
                "away": self._away.row,
                "away_plan": self._away.plan,
                "budget": {
                    "cost": budget.cost,
                    "tokens": budget.tokens,
                    "subagents": budget.subagents,
                    "repeats": budget.repeats,
                },
                "today": self._writer.today,
                "today_here": self._writer.today,
                "hosts": [],
                "announces": [way for way, is_set_up in ways.items() if is_set_up],
            },
            "servers": [to_rows.server_row(server) for server in context.state.servers.values()],
            "unreachable": self._pool.unreachable,
            "sessions": [],
            "asks": [],
        }
        return self._fleet.add_to(overview)
