"""Find the terminal that shows each session, and take a person there."""

from unstick._adapters.interface import RefusedError
from unstick._core.api.requests import BY_PID, GoTo, Result
from unstick._core.model.events import Terminal, TerminalsLocated
from unstick._core.model.facts import Dismissed
from unstick._core.model.state import Session
from unstick._core.to_rows import terminal_in_words
from unstick._supervisor.acting.lookup import session_named
from unstick._supervisor.context import Context
from unstick._supervisor.servers.pool import ServerPool
from unstick._terminals.elsewhere import open_elsewhere
from unstick._terminals.reach import bring_forward, locate


class TerminalTracker:
    def __init__(self, context: Context, pool: ServerPool) -> None:
        self._context, self._pool = context, pool
        self._located: dict[int, Terminal | None] = {}  # by the pid of a client

    async def look(self) -> None:
        """Asking a multiplexer starts a process, so each client is located once, and on Go to."""
        sessions = [s for s in self._context.state.sessions.values() if s.clients or s.terminals]
        clients = {pid for session in sessions for pid in session.clients}
        self._located = {pid: found for pid, found in self._located.items() if pid in clients}
        for session in sessions:
            await self._locate(session)

    async def go_to(self, request: GoTo, actor: str) -> Result:
        if request.session.startswith(BY_PID):
            return await self._go_to_process(request.session.removeprefix(BY_PID).strip())
        state = self._context.state
        meant = session_named(state, request.session, self._context.now())
        session, turn = meant if meant.clients else state.root(meant), meant.last_turn
        for pid in session.clients:
            self._located.pop(pid, None)  # a pane can be moved
        terminals = await self._locate(session)
        if not terminals:
            raise RefusedError("no terminal on this machine is known to show it")
        if len(terminals) > 1:
            places = "; ".join(map(terminal_in_words, terminals))
            raise RefusedError(f"it cannot be told which of these terminals shows it: {places}")
        if not terminals[0].tty:
            return await open_elsewhere(terminals[0])
        result = await bring_forward(terminals[0])
        if result.done and meant.last_turn is turn and meant.need and meant.need[0] == "your_turn":
            self._context.apply(Dismissed(meant.id))
        return result

    async def _go_to_process(self, pid: str) -> Result:
        if pid not in map(str, self._pool.agent_pids):
            raise RefusedError(f"no agent that is listed has the pid {pid!r:.20}")
        if not (terminal := await locate(int(pid))):
            raise RefusedError("it runs in no terminal")
        return await bring_forward(terminal)

    async def _locate(self, session: Session) -> tuple[Terminal, ...]:
        if not session.clients and not any(each.tty for each in session.terminals):
            return session.terminals  # its runtime has said where it is
        found = []
        for pid in session.clients:
            if pid not in self._located:
                self._located[pid] = await locate(pid)
            found.append(self._located.get(pid))
        terminals, state = tuple(filter(None, found)), self._context.state
        if terminals != session.terminals and state.sessions.get(session.id) is session:
            self._context.emit(
                state.servers[session.server], TerminalsLocated(session.id, terminals)
            )
        return terminals
