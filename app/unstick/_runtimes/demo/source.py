"""The simulated servers, served like real ones."""

import asyncio
import time
from collections.abc import Sequence
from functools import partial

from unstick._adapters.interface import (
    Candidate,
    Connection,
    Emit,
    Endpoint,
    RefusedError,
    RuntimeFaultError,
    Scope,
    Source,
    cannot,
)
from unstick._adapters.manifest import Manifest
from unstick._core.api.changes import Changes
from unstick._core.api.conversation import Conversation
from unstick._core.model import orders
from unstick._core.model.abilities import Ability, Runtime, Unavailable
from unstick._core.model.events import Event, Outcome, Poll, ServerSeen
from unstick._runtimes.demo.agent import Agent, Stage
from unstick._runtimes.demo.repos import changes_of
from unstick._runtimes.demo.scenes import Role, Server, scene_servers
from unstick._runtimes.demo.scripts import carry_on

DEMO = Runtime("demo", "Simulated agent", resume_hint="call the task tool with task_id {id}")

_FIXED_TIMER = Unavailable(
    "this simulated agent keeps its own shell timer, like one with no plugin"
)
_GONE = "the simulated server has stopped"
_TURNS_TO_CATCH_UP = 10  # of the event loop: each level of subagents takes a few
_MODEL = "simulated/model"
# How long a root session rests before it plays its script again.
_REST, _REST_AFTER_CANCEL = 60, 300


class DemoSource(Source):
    """`scenes` lists the scenes. The tour shows every kind of card within 15 seconds."""

    manifest = Manifest(__package__, "demo", (DEMO,), "source:DemoSource", schemes=("demo",))

    def __init__(self, scene: str = "default") -> None:
        self._servers = {server.url: server for server in scene_servers(scene)}
        self._opened: dict[str, _DemoConnection] = {}

    async def find(self, candidates: Sequence[Candidate]) -> Sequence[Endpoint]:
        return [Endpoint(url) for url in self._servers]

    async def connect(self, endpoint: Endpoint) -> Connection:
        server = self._servers.get(endpoint.url)
        if server is None:
            raise RefusedError("the demo connects only to its own simulated servers")
        if server.lost_after is not None and server.url in self._opened:
            raise RuntimeFaultError(_GONE)
        self._opened[server.url] = _DemoConnection(server)
        return self._opened[server.url]

    def staged_changes(self, session: str, directory: str) -> Changes:
        agents = (each.stage.agents.get(session) for each in self._opened.values())
        agent = next(filter(None, agents), None)
        return changes_of(session, directory, agent.record.messages.values() if agent else ())


class _DemoConnection(Connection):
    def __init__(self, server: Server) -> None:
        self._server = server
        self.stage = Stage(lambda event: None, server.movable_timers)
        self._encores: dict[str, asyncio.TimerHandle] = {}

    async def listen(self, emit: Emit) -> None:
        lacks = {} if self._server.movable_timers else {Ability.EXTEND_COMMAND: _FIXED_TIMER}
        # The past is told all at once, or its whole cost would look spent in the last minute.
        past: list[Event] = [ServerSeen(DEMO, lacks=lacks)]
        self.stage.emit = past.append
        try:
            for role in self._server.roles:
                agent = self.stage.cast(role.title, f"/demo/{role.project}", _MODEL)
                agent.set_attended(role.attended)
                if role.repeats:
                    agent.on_idle = partial(self._rest, agent, role)
                agent.start(role.script, time.time() - role.age)
            for _ in range(_TURNS_TO_CATCH_UP):
                await asyncio.sleep(0)
            for event in past:
                emit(event)
            self.stage.emit = emit
            if self._server.lost_after is None:
                await asyncio.Event().wait()
            else:
                await asyncio.sleep(self._server.lost_after)
            raise RuntimeFaultError(_GONE)
        finally:
            await self.aclose()

    async def aclose(self) -> None:
        self.stage.emit = lambda event: None
        for encore in self._encores.values():
            encore.cancel()
        turns = [agent.turn for agent in self.stage.agents.values() if agent.turn]
        for agent in self.stage.agents.values():
            agent.on_idle = lambda: None
            agent.cancel("")
        await asyncio.gather(*turns, return_exceptions=True)

    async def read(self, scope: Scope) -> Poll:
        return Poll(
            {agent.id: agent.account() for agent in self.stage.agents.values()},
            asks=[ask for ask, _ in self.stage.asks.values()],
        )

    async def conversation(
        self, session: orders.SessionRef, before: str | None, limit: int
    ) -> Conversation:
        return self.stage.agents[session.id].record.page(before, limit)

    async def perform(self, order: orders.Order) -> bool:
        agents = self.stage.agents
        match order:
            case orders.Deliver():
                _, answered = self.stage.asks.get(order.ask.id, (None, None))
                if answered is None or answered.done():
                    return False
                answered.set_result(order.decision)
            case orders.Cancel():
                for ref in (*order.below, order.session):
                    agents[ref.id].cancel(order.note)
            case orders.Prompt():
                if agents[order.session.id].turn:
                    raise RefusedError("the session is busy")
                agents[order.session.id].start(carry_on(order.text), time.time(), order.text)
            case orders.Message():
                agents[order.session.id].hear(order.text)
            case orders.StopCommand():
                if not agents[order.call.session.id].stop_command(order.call.id, order.reason):
                    raise RefusedError("the command has ended already")
            case orders.MoveTimer():
                if not agents[order.call.session.id].move_timer(order.call.id, order.ends_at):
                    raise RefusedError("the call has ended, or its timer cannot be moved")
            case orders.HandBack():
                raise cannot(order)
        return True

    def _rest(self, agent: Agent, role: Role) -> None:
        def again() -> None:
            if not agent.turn:
                agent.start(role.script, time.time())

        if earlier := self._encores.get(agent.id):
            earlier.cancel()
        rest = _REST if agent.outcome is Outcome.FINISHED else _REST_AFTER_CANCEL
        self._encores[agent.id] = asyncio.get_running_loop().call_later(rest, again)
