"""Recognise a call of Unstick's own wait tool, whichever runtime makes it."""

import re
from collections.abc import Mapping
from dataclasses import replace

from unstick._adapters.ask_builders import Facts, read_ask, tool_ask
from unstick._core.model.asks import Ask
from unstick._core.model.events import CallKind, CallSeen

# Runtimes join an MCP server's name and its tool's name in several ways.
_NAME = re.compile(r"(mcp__)?(plugin_unstick_)?unstick(_|__|\.|/)wait")
_FILES = ("until_text", "until_file", "cancel_if_file")
_LONGEST = 1e9  # a model may write any number


def wait_ask(
    id: str, session: str, tool: str, given: Mapping[str, object], project: str, facts: Facts
) -> Ask | None:
    """An ask about a wait, as the fetch or read that it amounts to, so that their rules hold.

    None for another tool, or a wait that names no file or URL.
    """
    if not _NAME.fullmatch(tool):
        return None
    paths = [str(given[name]) for name in _FILES if given.get(name)]
    facts = facts.copy()
    facts["title"] = "Wait for a URL" if given.get("until_url") else "Wait for a file"
    if url := given.get("until_url"):
        facts["patterns"] = (str(url).strip(),)
        return tool_ask(id, session, "webfetch", paths=paths, directory=project, **facts)
    return read_ask(id, session, paths, project, **facts) if paths else None


def mark_wait(call: CallSeen) -> CallSeen:
    """Return `call` as a wait with its cap and reason if it is one, otherwise unchanged."""
    if not _NAME.fullmatch(call.tool or ""):
        return call
    arguments: Mapping[str, object] = call.arguments or {}
    seconds, reason = arguments.get("seconds"), str(arguments.get("reason", ""))
    cap = float(seconds) if isinstance(seconds, int | float) and 0 < seconds < _LONGEST else None
    return replace(call, kind=CallKind.WAIT, timeout=cap, summary=reason)
