"""A permission request of either dialect as an ask."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Unpack

from unstick._adapters import ask_builders as build
from unstick._adapters.tool_arguments import paths_in, search_of
from unstick._core.model.asks import Ask
from unstick._runtimes.opencode.long_texts import CUT
from unstick._runtimes.opencode.schema import Json, string

SHELLS = ("bash", "shell")
_TITLES = {
    "external_directory": "Reach outside the project",
    "doom_loop": "Repeat the same call again",
    "webfetch": "Fetch a web page",
}


def permission_ask(
    id: str,
    session: str,
    permission: str,
    directory: str,
    arguments: Json | None,
    *,
    paths: Sequence[str] = (),
    diff: str = "",
    **facts: Unpack[build.Facts],
) -> Ask:
    """`arguments` are those of the call that asks, or None if it is not known.

    Only the call has a command's `workdir`. `paths` may be relative to `directory`.
    """
    facts["rejects_siblings"] = True
    given = arguments or {}
    named, unsure = [*paths, *paths_in(given)], False
    if permission in SHELLS:
        command, where = string(given, "command"), string(given, "workdir")
        ask = build.shell_ask(
            id, session, command, directory=where, project=directory, permission=permission, **facts
        )
        unsure = not command
    elif permission == "edit":
        ask = build.edit_ask(id, session, named, directory, diff, **facts)
    elif permission == "read":
        ask = build.read_ask(id, session, named, directory, **facts)
    elif search := search_of(permission, given):
        ask = build.read_ask(id, session, search.paths, directory, permission=permission, **facts)
    else:
        ask = build.tool_ask(id, session, permission, paths=named, directory=directory, **facts)
    ask = replace(ask, title=_TITLES.get(permission, ""))
    texts = (ask.command, ask.diff, ask.detail, *ask.patterns, *ask.paths)
    return replace(ask, truncated=True) if unsure or any(CUT in text for text in texts) else ask


def listed(values: Json, without: Collection[str] = ()) -> str:
    """A line for each value, for an ask's detail."""
    shown = (key for key, value in values.items() if value not in (None, "", {}, []))
    return "\n".join(f"{key}: {values[key]}" for key in shown if key not in without)
