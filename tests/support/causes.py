"""A cause of each kind, with ordinary facts."""

import time

_COMMAND = {"call": "call-1", "background": False}
_STOPPED = {
    "settings": [],
    "why": "step 3 ran past 10m",
    "then": "gave_up",
    "attempt": 3,
    "retry_at": None,
}
_FACTS = {
    "input": _COMMAND
    | {"command": "git commit", "program": "vim", "prompt": "", "wants": "editor"},
    "lock": _COMMAND
    | {"command": "cargo build", "file": "target/.cargo-lock", "holder_pid": 4121}
    | {"holder_command": "cargo test", "holder_session": None},
    "network": _COMMAND
    | {"command": "curl db:8080", "address": "10.0.0.5:8080", "connecting": True},
    "server": _COMMAND | {"command": "npm run dev", "port": 5173},
    "watching": _COMMAND | {"command": "npx vitest", "port": None},
    "sleep": _COMMAND | {"command": "sleep 7200", "until_at": None},
    "unknown": _COMMAND | {"command": "make check", "last_line": "linking", "cpu_seen": True},
    "suspended": {"pid": 4100},
    "frozen": {"pid": 4100},
    "hook": {"name": "SessionStart"},
    "mcp": {"name": "github"},
    "model": {"token": "first"},
    "loop": {"of": "call", "what": "pytest -x", "count": 5},
    "error": {"error": "401 Unauthorized"},
    "context_full": {"error": "prompt is too long"},
    "crashed": {"error": "its program was killed"},
    "budget": _STOPPED | {"why": "$5.02 of $5.00"},
    "stopped": _STOPPED,
}
KINDS = tuple(_FACTS)


def cause_row(kind, **changes):
    return {"kind": kind, "since_at": time.time() - 130} | _FACTS[kind] | changes


def state_of(kind):
    """Of a session that needs a person for that cause."""
    if kind in ("error", "context_full", "crashed", "budget", "stopped"):
        return "failed"
    return "looping" if kind == "loop" else "stalled"
