"""Which controls can be used on a session or ask now. Rows and requests both go by this."""

from unstick._core.api.rows import Control
from unstick._core.diagnosis import Diagnosis, goes_on
from unstick._core.model.abilities import Ability, Unavailable
from unstick._core.model.asks import Ask
from unstick._core.model.causes import is_command
from unstick._core.model.state import Call, Session, State
from unstick._core.quiet_commands import commands
from unstick._core.timing import extend
from unstick._core.timing.deadlines import Deadline

__all__ = ["ask_obstacle", "command_in_question", "commands", "obstacles", "waits"]

_NEED_CONTACT: tuple[Control, ...] = (
    "extend",
    "cancel",
    "retry",
    "stop_command",
    "end_wait",
    "message",
)
_NO_CONTACT = Unavailable("contact with its server is lost")
_ENDED = Unavailable("its program has ended")
_IDLE = Unavailable("it is not running")
_NO_COMMAND = Unavailable("it is not running a shell command")
_NO_WAIT = Unavailable("it is not in a wait")
_NO_TERMINAL = Unavailable("no terminal on this machine is known to show it")
_NOT_AT_REST = Unavailable(
    "it can be dismissed only once its turn has ended, and not if it is a subagent"
)
_CONTEXT_FULL = Unavailable(
    "its context is full, so it would fail again; compact it in its terminal, or start afresh"
)
_ASKING = Unavailable("an ask cannot be put aside, because its agent waits for the answer")
_SUBAGENT = Unavailable("a subagent takes its messages from its parent")


def obstacles(
    state: State, session: Session, soonest: Deadline | None, now: float
) -> dict[Control, Unavailable]:
    server, root = state.servers[session.server], state.root(session)
    found: dict[Control, Unavailable | None]
    if halted := server.halted(now):
        found = dict.fromkeys(_NEED_CONTACT, Unavailable(f"its program is {halted}"))
    elif server.in_contact:
        found = _in_contact(state, session, soonest, now)
    else:
        found = dict.fromkeys(_NEED_CONTACT, _ENDED if server.ended else _NO_CONTACT)
    found["goto"] = None if session.terminals or root.terminals else _NO_TERMINAL
    found["dismiss"] = None if session.run and not (session.turn or session.asks) else _NOT_AT_REST
    found["leave"] = _ASKING if session.asks and not halted else None
    return {name: lack for name, lack in found.items() if lack}


def _in_contact(
    state: State, session: Session, soonest: Deadline | None, now: float
) -> dict[Control, Unavailable | None]:
    server = state.servers[session.server]
    cannot_cancel = server.lack(Ability.CANCEL_SUBAGENT if session.parent else Ability.CANCEL_TURN)
    # A subagent that its parent waits for is retried by that parent, so it needs no prompt.
    cannot_prompt = None if state.blocks_parent(session) else server.lack(Ability.RETRY)
    cannot_message = server.lack(Ability.MESSAGE if session.turn else Ability.RETRY)
    end = session.last_turn.end if session.last_turn else None
    if end and end.context_full and not (server.info and server.info.runtime.compacts):
        cannot_prompt = _CONTEXT_FULL
    found: dict[Control, Unavailable | None] = {
        "extend": extend.obstacle(state, session, soonest, now),
        "cancel": cannot_cancel,
        "retry": (cannot_cancel if session.turn else None) or cannot_prompt,
        "stop_command": server.lack(Ability.STOP_COMMAND) if commands(session) else _NO_COMMAND,
        "end_wait": None if waits(session) else _NO_WAIT,
        "message": _SUBAGENT if session.parent else cannot_message,
    }
    if not session.turn and not goes_on(state, session, now):
        below = any(child.turn for child in state.tree(session))
        found["cancel"] = server.lack(Ability.CANCEL_SUBAGENT) if below else _IDLE
    return found


def ask_obstacle(state: State, session: Session, ask: Ask) -> Unavailable | None:
    pending = state.asks.get(ask.id)
    server = state.servers[pending.server if pending else session.server]
    if not server.in_contact:
        return _NO_CONTACT
    if ask.terminal_only:
        lack = server.lack(Ability.REPLY)
        return Unavailable(ask.terminal_only, lack.install if lack else None)
    return server.lack(Ability.ANSWER if ask.questions else Ability.REPLY)


def command_in_question(session: Session, diagnosis: Diagnosis) -> Call | None:
    """What Stop command would end: the one that its diagnosis names, or else the first."""
    running = commands(session) if session.calls else []
    named = diagnosis.cause["call"] if is_command(diagnosis.cause) else None
    return min(running, key=lambda call: call.token != named, default=None)


def waits(session: Session) -> list[Call]:
    return [call for call in (session.turn.calls.values() if session.turn else ()) if call.wait]
