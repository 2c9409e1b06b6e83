"""The real supervisor on a scripted runtime, under a clock that skips ahead instead of waiting."""

import asyncio
import inspect
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AsyncExitStack
from functools import wraps

import looptime

from tests.support.monitor import monitor
from unstick._adapters.ask_builders import shell_ask
from unstick._adapters.interface import Connection, Endpoint, RuntimeFaultError, Source
from unstick._adapters.manifest import Manifest
from unstick._core.model import events as e
from unstick._core.model import orders
from unstick._core.model.abilities import Runtime

RUNTIME = Runtime("scripted", "Scripted", resume_hint="pass task_id {id}")
NOON = 1_800_014_400.0  # UTC, which is the time zone under tests/isolate


def now():
    return NOON + asyncio.get_running_loop().time()


class AtOnce(ThreadPoolExecutor):
    """The clock would skip ahead while a real thread worked."""

    def submit(self, work, *arguments):
        future = super().submit(work, *arguments)
        wait([future])
        return future


def in_virtual_time(test):
    """Run a coroutine test whose first argument is a `Night`, which it does not get from pytest."""

    async def run(home, fixtures):
        async with AsyncExitStack() as stack:
            night = Night(home)
            stack.push_async_callback(night.stop)
            await test(night, **fixtures)

    @wraps(test)
    def synchronous(tmp_path, **fixtures):
        with asyncio.Runner(loop_factory=looptime.new_event_loop) as runner:
            runner.get_loop().set_default_executor(AtOnce())
            runner.run(run(tmp_path, fixtures))

    first, *rest = inspect.signature(test).parameters.values()
    synchronous.__signature__ = inspect.Signature([first.replace(name="tmp_path"), *rest])
    return synchronous


class Program(Connection):
    """One server. It remembers what it told, and answers a poll with that."""

    def __init__(self, url, **seen):
        self.url, self.seen = url, e.ServerSeen(RUNTIME, **seen)
        self.replays, self.asks = defaultdict(list), {}
        self.orders = []
        self.script = []  # for the next orders in turn: an error to raise, or a function to call
        self.unread = frozenset()
        self.reachable = True
        self._emit, self._cut = None, asyncio.Event()

    def tell(self, *events, silently=False):
        for event in events:
            if isinstance(event, e.AskRaised):
                self.asks[event.ask.id] = event.ask
            elif isinstance(event, e.AskClosed):
                self.asks.pop(event.ask, None)
            elif not isinstance(event, e.ServerLeaving):
                self._remember(event)
            if self._emit and not silently:
                self._emit(event)

    def _remember(self, event):
        replay = self.replays[event.session]
        if isinstance(event, e.TurnStarted):
            replay[:] = [each for each in replay if isinstance(each, e.SessionSeen)]
        if isinstance(event, e.TurnEnded):
            self.asks = {k: a for k, a in self.asks.items() if a.session != event.session}
        replay.append(event)

    def start(self, session, parent=None, **facts):
        if parent:
            kind = e.CallKind.SUBAGENT
            self.tell(e.CallSeen(parent, f"to-{session}", "task", kind, now(), child=session))
        facts = {"directory": "/code/shop", "title": session} | facts
        self.tell(e.SessionSeen(session, parent, **facts), e.TurnStarted(session, now()))

    def finish(self, session, words="Done.", outcome=e.Outcome.FINISHED, **facts):
        self.tell(e.Said(session, words, now()), e.TurnEnded(session, outcome, at=now(), **facts))

    def ask(self, session, id, command="make", **facts):
        self.tell(e.AskRaised(shell_ask(id, session, command, at=now(), **facts)))

    def call(self, session, command, result="ok"):
        call = f"call-{len(self.replays[session])}"
        arguments = {"command": command}
        self.tell(
            e.CallSeen(session, call, "bash", e.CallKind.SHELL, now(), command, arguments),
            e.CallEnded(session, call, result, now()),
        )

    def cut(self, *, reachable=False):
        self.reachable = reachable
        self._cut.set()

    def given(self, kind):
        return [order for order in self.orders if isinstance(order, kind)]

    async def listen(self, emit):
        self._emit, self._cut = emit, asyncio.Event()
        emit(self.seen)
        try:
            await self._cut.wait()
        finally:
            self._emit = None

    async def read(self, scope):
        replays = {
            key: list(replay) for key, replay in self.replays.items() if key not in self.unread
        }
        return e.Poll(replays, self.unread, list(self.asks.values()))

    async def perform(self, order):
        self.orders.append(order)
        step = self.script.pop(0) if self.script else self.obey
        if isinstance(step, Exception):
            raise step
        return step(order)

    def obey(self, order):
        match order:
            case orders.Deliver(ask=ask):
                if ask.id not in self.asks:
                    return False
                self.tell(e.AskClosed(ask.id, order.decision.reply))
            case orders.Cancel():
                for each in (*order.below, order.session):
                    self.tell(e.TurnEnded(each.id, e.Outcome.CANCELLED, at=now()))
                if parent := order.session.parent:
                    self.tell(e.CallEnded(parent, f"to-{order.session.id}", "cancelled", now()))
            case orders.Prompt():
                self.tell(e.TurnStarted(order.session.id, now() + 0.01))
            case orders.StopCommand(call=call):
                self.tell(e.CallEnded(call.session.id, call.id, "stopped", now()))
        return True


class ScriptedSource(Source):
    manifest = Manifest(__name__, "scripted", (RUNTIME,), "")

    def __init__(self, programs):
        self._programs = programs

    async def find(self, candidates):
        return [Endpoint(url) for url in self._programs]

    async def connect(self, endpoint):
        program = self._programs.get(endpoint.url)
        if program is None or not program.reachable:
            raise RuntimeFaultError("connection refused")
        return program


class Night:
    """Programs, and a supervisor that can be restarted while they go on."""

    def __init__(self, home):
        self.home, self.programs, self._stack = home, {}, AsyncExitStack()
        self.agent = self.launch("one")

    def launch(self, name, **seen):
        program = self.programs[f"scripted://{name}"] = Program(f"scripted://{name}", **seen)
        return program

    def kill(self, program):
        del self.programs[program.url]
        program.cut()

    def quit(self, program):
        program.tell(e.ServerLeaving())
        self.kill(program)

    async def watch(self, config=None):
        await self.stop()
        sources = [ScriptedSource(self.programs)]
        supervised = monitor(
            self.home, config, discover=True, sources=sources, clock=now, socket=False
        )
        self.monitor = await self._stack.enter_async_context(supervised)
        await asyncio.sleep(1)
        return self.monitor

    async def stop(self):
        await self._stack.aclose()

    async def rows(self):
        return {row["id"]: row for row in (await self.monitor.backend.snapshot())["sessions"]}

    async def journal(self, *keys):
        entries = await self.monitor.backend.history()
        return [tuple(entry[key] for key in keys) for entry in entries]

    async def needs(self):
        rows = await self.rows()
        return {key: row["needs_you"] for key, row in rows.items() if row["needs_you"]}

    async def runs(self, *keys):
        report = await self.monitor.backend.report(0)
        return [tuple(run[key] for key in keys) for run in report["runs"]]
