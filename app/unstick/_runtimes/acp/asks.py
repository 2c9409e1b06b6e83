"""An ACP permission request as an ask of the reporting protocol. Pure."""

import json

from unstick._adapters.tool_arguments import UNNAMED_SEARCH, paths_in, search_of
from unstick._runtimes.acp import calls
from unstick_client._record import Json

IN_EDITOR = "answer it in the editor"

_UNSANDBOXED = "It may run outside Codex's sandbox."
_HARMLESS = {"command", *calls.IN_BACKGROUND, *calls.ASIDES}


def option_for(options: list[Json], kind: str) -> str | None:
    """The one option of a kind. Ids and places differ by agent, and several are a real choice."""
    ids = [option.get("optionId") for option in options if option.get("kind") == kind]
    return ids[0] if len(ids) == 1 and isinstance(ids[0], str) else None


def plan_options(options: list[Json]) -> dict[str, str]:
    """The ids of the ways to approve a plan, by their names. Those for this once come first."""
    return {
        str(option.get("name"))[:200]: option["optionId"]
        for kind in ("allow_once", "allow_always")
        for option in options
        if option.get("kind") == kind and isinstance(option.get("optionId"), str)
    }


def ask_for(call: Json, options: list[Json], agent: str = "") -> Json:
    """`call` is all that is known of the tool call, with the request's own fields on top."""
    title, arguments, paths = (
        str(call.get("title") or ""),
        calls.arguments_of(call),
        calls.paths_of(call),
    )
    detail = _paragraphs(title, calls.text_of(call), _shown(call.get("rawInput")))
    if option_for(options, "allow_once") is None:
        choices = "\n".join(f"• {option.get('name')}" for option in options)
        return {"kind": "dialog", "where": IN_EDITOR, "detail": _paragraphs(detail, choices)}
    if call.get("kind") == "switch_mode" and isinstance(plan := arguments.get("plan"), str):
        return {"kind": "plan", "plan": plan, "choices": list(plan_options(options))}
    if command := calls.command_of(call):
        ask = _shell_ask(command, arguments)
        if "codex" in agent.lower():  # codex-acp 2.13 leaves out what Codex asks of its sandbox
            ask |= {"beyond_text": True, "detail": _paragraphs(_UNSANDBOXED, ask["detail"])}
        return ask
    kind, paths = call.get("kind"), list(dict.fromkeys([*paths, *paths_in(arguments)]))
    if kind == "edit" and paths:
        diff = calls.diff_of(call)
        return {"kind": "edit", "paths": paths, "diff": diff, "detail": "" if diff else detail}
    # Copilot CLI 1.0 calls its searches reads.
    if (kind == "search" and arguments) or (kind == "read" and "pattern" in arguments):
        return _search_ask(call, paths) | {"detail": detail}
    if kind in ("read", "search") and paths:
        return {"kind": "read", "paths": paths, "detail": detail}
    ask = {"kind": "tool", "tool": calls.name_of(call), "paths": paths, "detail": detail}
    if kind == "execute":
        warning = "The agent does not give the exact command. This is its own description:"
        return ask | {
            "title": f"Run a command, described as: {title[:200]}",
            "detail": _paragraphs(warning, detail),
            "paths": [],
            "incomplete": True,
        }
    if kind == "fetch" and isinstance(url := arguments.get("url"), str):
        return ask | {"subject": url}
    # Without its arguments, or of a kind that names files or changes what is asked about.
    return ask | {"incomplete": not arguments or kind not in ("other", "think", None)}


def _search_ask(call: Json, located: list[str]) -> Json:
    """ACP has one kind for every search. OpenCode 2.2 gives the tool's name as the title."""
    arguments = calls.arguments_of(call)
    names = (str(call.get("name")), str(call.get("title")), UNNAMED_SEARCH)
    search = next(filter(None, (search_of(name, arguments) for name in names)))
    paths = list(dict.fromkeys([*search.paths, *located]))
    return {"kind": "read", "tool": search.name, "expression": search.expression, "paths": paths}


def _shell_ask(command: str, arguments: Json) -> Json:
    places = {
        arguments[key] for key in calls.DIRECTORIES if isinstance(arguments.get(key), str)
    } - {""}
    known = _HARMLESS | set(calls.DIRECTORIES if len(places) < 2 else ())
    more = {key: value for key, value in arguments.items() if key not in known and value}
    if more.get("commands") == [command]:  # Copilot CLI 1.0 gives it twice
        del more["commands"]
    if more.get("mode") in ("sync", "async"):  # its word for the background
        del more["mode"]
    return {
        "kind": "shell",
        "command": command,
        "directory": places.pop() if len(places) == 1 else "",
        "reason": str(arguments.get("description") or ""),
        "detail": _shown(more),
        "beyond_text": bool(more),
    }


def _shown(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False) if value else ""


def _paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))
