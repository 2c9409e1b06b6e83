"""The loop: settle, decide, act and present each tree that changed, and live ones each second."""

import asyncio
import time
from collections.abc import Callable

from unstick._core import present, recovery, roster
from unstick._core.decide import decide
from unstick._core.settle import settle
from unstick._core.state import Session
from unstick._supervisor.enforcer import Enforcer
from unstick._supervisor.hub import Hub, nap
from unstick._supervisor.ledger import Ledger
from unstick._supervisor.publisher import Publisher

TICK = 1.0
IDLE_TICK = 2.0  # with no server, only the config file can have news
SLICE = 0.005  # of work, before the streams and the window get their turn


class Passes:
    def __init__(
        self,
        hub: Hub,
        ledger: Ledger,
        enforcer: Enforcer,
        publisher: Publisher,
        before_pass: Callable[[bool], None],
    ) -> None:
        """`before_pass` is told whether this is the pass of a new second."""
        self.passed_at = hub.now()
        self._hub, self._ledger, self._enforcer = hub, ledger, enforcer
        self._publisher, self._before_pass = publisher, before_pass
        self._queue: dict[str, None] = {}  # roots to visit, the most urgent last

    async def run(self) -> None:
        hub, next_tick = self._hub, 0.0
        while True:
            tick = time.monotonic() >= next_tick - 0.06  # Qt's timers may fire early
            if tick:
                next_tick = time.monotonic() + (TICK if hub.state.servers else IDLE_TICK)
            try:
                self.make(tick=tick, budget=SLICE)
            except Exception as error:
                self._queue.clear()
                hub.report_error("the supervisor's pass", error)
                self._publisher.publish()
            if self._queue:
                await asyncio.sleep(0)
            else:
                await nap(hub.woken, max(0.0, next_tick - time.monotonic()))

    def make(self, *, tick: bool = False, budget: float = 0.05) -> None:
        hub, state = self._hub, self._hub.state
        self._before_pass(tick)
        if tick:
            roster.forget_oldest(state, hub.now())
            hub.expire_errors(hub.now())
            live = (state.root(s).id for s in state.sessions.values() if self._is_live(s))
            self._queue = dict.fromkeys(live) | self._queue
        urgent = self._take_changes()
        end = time.monotonic() + budget
        while self._queue and time.monotonic() < end:
            if root := state.sessions.get(self._queue.popitem()[0]):
                self._visit(state.root(root))
        if not self._queue:
            self.passed_at = hub.now()
        if urgent or not self._queue:
            hub.report("overflow", state.overflow)
            self._publisher.publish(self._ledger.news)
            self._ledger.news.clear()

    def _is_live(self, session: Session) -> bool:
        """Whether time alone can change its row."""
        state = self._hub.state
        if session.turn or not state.servers[session.server].in_contact:
            return True
        return session.memory.stop is not None and recovery.retry_at(state, session) is not None

    def _take_changes(self) -> bool:
        """Queue the trees that changed, those with new asks foremost. True if the inbox changed."""
        state, publisher = self._hub.state, self._publisher
        if not state.changed:
            return False
        changed, state.changed = state.changed, set()
        gone = publisher.asks.keys() - state.asks.keys()
        asking = [state.asks[ask].ask.session for ask in state.asks.keys() - publisher.asks.keys()]
        for ask in gone:
            publisher.set_ask(ask, None)
        for session_id in changed:
            if session := state.sessions.get(session_id):
                self._queue[state.root(session).id] = None
            else:
                publisher.set_session(session_id, None)
        for session_id in asking:
            root = state.root(state.sessions[session_id]).id
            self._queue[root] = self._queue.pop(root, None)
        return bool(gone or asking)

    def _visit(self, root: Session) -> None:
        state, now = self._hub.state, self._hub.now()
        tree = state.tree(root)
        try:
            settle(state, tree, now)
            for command in decide(state, tree, now):
                self._enforcer.carry_out(command)
            for session_id, row in present.session_rows(state, tree, now).items():
                self._publisher.set_session(session_id, row)
            for session in tree:
                self._ledger.remember(session)
                for ask_id, pending in session.asks.items():
                    self._publisher.set_ask(ask_id, present.ask_row(state, session, pending, now))
        except Exception as error:  # one tree's fault must not cost the others their pass
            self._hub.report_error(f"the pass over {root.id}", error)
