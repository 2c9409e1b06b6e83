"""Which of a session's quiet commands is in trouble, and why. docs/deadlines.md has the rules."""

from unstick._core.model import blocked
from unstick._core.model.causes import CommandCause, OfCommand
from unstick._core.model.events import CallKind
from unstick._core.model.state import Session
from unstick._core.model.turn import Call
from unstick._core.text import unstyled

_MAY_SERVE = (blocked.Serving, blocked.Watching, blocked.MaybeTimer)


def commands(session: Session) -> list[Call]:
    """Its running shell commands: those that block it first, the hung ones, then the oldest."""
    if not (calls := session.calls.values()):
        return []
    asked = {pending.ask.call for pending in session.asks.values()}
    running = [call for call in calls if call.kind is CallKind.SHELL and call.id not in asked]
    return sorted(running, key=lambda c: (c.background, c.meant, not is_blocked(c), c.started))


def is_blocked(call: Call) -> bool:
    """Whether the system says what it waits for, and that is not a sleep, a poll or a wait."""
    named = call.blocker is not None and not isinstance(call.blocker, blocked.MaybeTimer)
    return named and not call.rests and not call.wait


def is_stuck(call: Call) -> bool:
    """Whether its cause shows that it cannot get on by itself.

    A lock may yet be released, and a request that was taken may yet be answered.
    """
    match call.blocker if is_blocked(call) else None:
        case blocked.Input():
            return True
        case blocked.Serving(alone=alone) | blocked.Watching(alone=alone):
            return alone
        case blocked.Network(connecting=connecting, unheard=unheard):
            return connecting or unheard
    return False


def at_a_keyboard(session: Session) -> Call | None:
    """A command that waits for keys which nobody will press, whatever else the session does."""
    return next((call for call in commands(session) if _wants_keys(session, call)), None)


def _wants_keys(session: Session, call: Call) -> bool:
    if not isinstance(call.blocker, blocked.Input) or call.wait:
        return False
    if call.interactive and session.turn:
        return False
    # In the background, a bare prompt may be a server's or a REPL's, kept for later.
    kept = call.meant or (call.background and session.turn is not None)
    return bool(call.blocker.what) or not kept


def holding_up(session: Session) -> Call | None:
    """The command that best explains why a running turn is quiet."""
    own = [call for call in commands(session) if not call.background and not call.wait]
    return min(own, key=lambda c: (not is_stuck(c), not is_blocked(c), not c.rests), default=None)


def left_behind(session: Session) -> list[Call]:
    """Commands that outlive their turn, and should end. One that was meant to run on is not."""
    return [
        call
        for call in session.detached.values()
        if call.kind is not CallKind.WAIT
        and not call.wait
        and (not call.meant or isinstance(call.blocker, blocked.Lock))
        and not (call.may_serve and isinstance(call.blocker, _MAY_SERVE))
    ]


def cause_of(call: Call, since: float) -> CommandCause:
    of: OfCommand = {
        "command": call.label,
        "call": call.token,
        "background": call.background,
        "since_at": since,
    }
    last_line = unstyled(call.output[-1000:]).strip().rpartition("\n")[2]
    match call.blocker:
        case blocked.Input(program, what):
            prompt = "" if what in ("editor", "pager") else last_line  # else it is their screen
            return {"kind": "input", **of, "program": program, "prompt": prompt, "wants": what}
        case blocked.Lock() as lock:
            return {
                "kind": "lock",
                **of,
                "file": lock.file,
                "holder_pid": lock.holder_pid,
                "holder_command": lock.holder_command,
                "holder_session": lock.holder_session,
            }
        case blocked.Network(address=address, connecting=connecting):
            return {"kind": "network", **of, "address": address, "connecting": connecting}
        case blocked.Serving(port=port):
            return {"kind": "server", **of, "port": port}
        case blocked.Watching():
            return {"kind": "watching", **of, "port": None}
        case blocked.Sleeping(until):
            return {"kind": "sleep", **of, "until_at": until}
        case blocked.Polling():
            return {"kind": "polling", **of, "until_at": None}
    return {"kind": "unknown", **of, "last_line": last_line, "cpu_seen": bool(call.processes)}
