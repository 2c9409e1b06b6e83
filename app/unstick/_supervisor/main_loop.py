"""The loop: settle, decide, act and present each tree that an event, or time, may have changed.

A tree that changed is visited at once, and a live one each second. One that nothing has touched for
a second gets an `Outlook`. While that is steady, its rows' clocks run on in place of a visit.
"""

import asyncio
from collections.abc import Callable, Mapping

from unstick._core import to_rows
from unstick._core.api.rows import SessionRow
from unstick._core.decide import decide
from unstick._core.diagnosis import goes_on
from unstick._core.model.facts import Presented, Tidied
from unstick._core.model.state import Session
from unstick._core.outlook import Outlook, look_ahead
from unstick._core.update.from_supervisor import take_changed
from unstick._core.update.pauses_and_attempts import settle
from unstick._supervisor.acting.automatic import AutomaticActions
from unstick._supervisor.context import Context, nap
from unstick._supervisor.journal_writer import JournalWriter
from unstick._supervisor.publisher import Publisher

TICK = 1.0
IDLE_TICK = 2.0  # with no server, only the config file can have news
SLICE = 0.005  # of work, before the streams and the window get their turn


class MainLoop:
    def __init__(
        self,
        context: Context,
        writer: JournalWriter,
        automatic: AutomaticActions,
        publisher: Publisher,
        before_pass: Callable[[bool], None],
    ) -> None:
        """`before_pass` is told whether this is the pass of a new second."""
        self.passed_at = context.now()
        self._context, self._writer, self._automatic = context, writer, automatic
        self._publisher, self._before_pass = publisher, before_pass
        self._queue: dict[str, None] = {}  # roots to visit, the most urgent last
        self._untouched: dict[str, Outlook | None] = {}  # by root; None until its next visit

    async def run(self) -> None:
        context, clock, next_tick = self._context, asyncio.get_running_loop().time, 0.0
        while True:
            tick = clock() >= next_tick - 0.001  # a timer may fire a hair early
            if tick:
                next_tick = clock() + (TICK if context.state.servers else IDLE_TICK)
            try:
                self.make(tick=tick, budget=SLICE)
            except Exception as error:
                self._queue.clear()
                context.report_error("the supervisor's pass", error)
                self._publisher.publish()
            if self._queue:
                await asyncio.sleep(0)
            else:
                await nap(context.woken, max(0.0, next_tick - clock()))

    def make(self, *, tick: bool = False, budget: float = 0.05) -> None:
        context, state = self._context, self._context.state
        self._before_pass(tick)
        if tick:
            context.apply(Tidied())
            context.expire_errors(context.now())
            self._queue = dict.fromkeys(self._let_time_pass()) | self._queue
        urgent = self._take_changes()
        clock = asyncio.get_running_loop().time
        end = clock() + budget
        while self._queue and clock() < end:
            if root := state.sessions.get(self._queue.popitem()[0]):
                self._visit(state.root(root))
        self._writer.save_runs()
        if not self._queue:
            self.passed_at = context.now()
        if urgent or not self._queue:
            context.report("overflow", state.overflow)
            self._publisher.publish(self._writer.news)
            self._writer.news.clear()

    async def bring_up_to_date(self) -> None:
        """Make the rows of all that has changed."""
        state = self._context.state
        self._before_pass(False)
        if state.changed:
            self._take_changes()
            self._context.wake()  # so that subscribers hear of it
        for count, root_id in enumerate(list(self._queue), 1):
            self._queue.pop(root_id, None)
            if root := state.sessions.get(root_id):
                self._visit(state.root(root))
            if count % 20 == 0:
                await asyncio.sleep(0)

    def _let_time_pass(self) -> list[str]:
        """Present each steady tree anew, and return the other live ones' roots."""
        context, state, now = self._context, self._context.state, self._context.now()
        touched, context.touched = context.touched, set()
        before, self._untouched, due = self._untouched, {}, []
        live = {state.root(s).id: None for s in state.sessions.values() if self._is_live(s, now)}
        for root in live:
            tree, outlook = state.tree(state.sessions[root]), None
            if not any(each.id in touched or each.id in state.changed for each in tree):
                if (known := before.get(root)) and known.holds(tree, now):
                    outlook = known
                self._untouched[root] = outlook
            if outlook and outlook.steady:
                self._present(outlook.rows_at(now))
            else:
                due.append(root)
        return due

    def _is_live(self, session: Session, now: float) -> bool:
        """Whether time alone can change its row."""
        state = self._context.state
        server = state.servers[session.server]
        if (
            session.turn
            or session.asks
            or session.detached
            or (session.last_turn and session.last_turn.end and session.last_turn.end.wakes)
            or server.halt
            or not (server.in_contact or server.ended)
        ):
            return True
        return bool(session.run and session.run.ended is None) or bool(
            session.saved.stop and goes_on(state, session, now)
        )

    def _take_changes(self) -> bool:
        """Queue the trees that changed, those with new asks foremost. True if the inbox changed."""
        state, publisher = self._context.state, self._publisher
        if not state.changed:
            return False
        changed = take_changed(state)
        self._context.touched |= changed
        gone = [
            a for a in publisher.asks.keys() - state.asks.keys() if not publisher.asks[a]["host"]
        ]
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
        state, now = self._context.state, self._context.now()
        tree = state.tree(root)
        try:
            settle(state, tree, now)
            commands = decide(state, tree, now)
            for command in commands:
                self._automatic.carry_out(command)
            rows = to_rows.session_rows(state, tree, now)
            self._present(rows)
            for session in tree:
                self._writer.save_session(session)
                for ask_id, pending in session.asks.items():
                    self._publisher.set_ask(ask_id, to_rows.ask_row(state, session, pending, now))
            if root.id in self._untouched and not (self._untouched[root.id] or commands):
                self._untouched[root.id] = look_ahead(state, tree, rows, now)
        except Exception as error:  # one tree's fault must not cost the others their pass
            self._context.report_error(f"the pass over {root.id}", error)

    def _present(self, rows: Mapping[str, SessionRow]) -> None:
        self._context.apply(Presented(rows))
        for session_id, row in rows.items():
            self._publisher.set_session(session_id, row)
