"""What the plugin adds to the public reporting protocol.

It sends its asks as Claude Code raised them, because their diffs are built here from the files.
"""

# ruff: noqa: RUF012 - msgspec copies an empty default for each instance

from typing import Any

from unstick._adapters.reporting.orders import BaseOrder
from unstick._adapters.reporting.reports import Head, Session, Strict


class Request(Strict):
    """A permission request, a question, or an MCP server's form."""

    id: str
    tool: str
    raised: float
    input: dict[str, Any] = {}
    call: str | None = None
    suggestions: list[dict[str, Any]] | None = None
    truncated: bool = False
    reserved: str = ""
    hidden: bool = False
    hand_back: float | None = None
    at_once: bool = False
    terminal: float | None = None  # when it was handed back
    hook: str = ""  # the start of the file names of the command hook that waits for it, if one does
    for_lead: bool = False  # a teammate's, whose dialog shows in its lead's terminal
    cwd: str = ""  # where the session's shell stands, which an earlier `cd` may have changed


class Waiting(Strict):
    """A dialog that the plugin was told nothing else about."""

    since: float
    reason: str = "input needed"


class Loop(Session):
    """The main conversation or one subagent."""

    requests: list[Request] = []
    waiting: Waiting | None = None
    unexplained: bool = False  # it is busy outside a turn, and the plugin cannot tell with what
    outputs: dict[str, str] = {}  # by call that runs a command: the file that it writes, if known


class Report(Head):
    sessions: list[Loop] = []
    interactive: bool = True
    unloaded: bool = False  # the plugin was turned off, and the session goes on


class Settle(BaseOrder, tag="settle"):
    """Answer a `Request` in Claude Code's own terms."""

    ask: str
    decision: dict[str, Any]
    answers: dict[str, str] | None = None


class TeammateAsks(BaseOrder, tag="teammate_asks"):
    """Say so in the lead's terminal for a few seconds. Not done: the person wants the dialog."""


class CancelWaiting(BaseOrder, tag="cancel_waiting"):
    """Abort the turn of a prompt that still waits for a hook, as soon as it starts."""
