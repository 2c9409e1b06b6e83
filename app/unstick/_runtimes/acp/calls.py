"""Read the facts of an ACP tool call. Agents fill its fields in very different ways. Pure."""

import re
import shlex
from typing import Any

from unstick_client._record import Json

# Arguments that change nothing about what a command can do. Any other might.
ASIDES = {"description", "timeout", "timeout_ms", "initial_wait", "shellId"}
DIRECTORIES = ("cwd", "workdir", "directory", "dir_path")
IN_BACKGROUND = ("is_background", "run_in_background", "background")
# What Gemini CLI 0.72, OpenCode 2.2 and Copilot CLI 1.0 answer for a command that runs on.
_PUT_BEHIND = re.compile(r"Command moved to (the )?background \(|<command started in .*background")
_OUTLASTED = re.compile(r"<command with shellId: \S+ (is still running|moved to background).*\s*$")


def arguments_of(call: Json) -> Json:
    given = call.get("rawInput")
    return given if isinstance(given, dict) else {}


def merged(known: Json, news: Json) -> Json:
    """Copilot CLI 1.0 asks with only some of a call's arguments, and leaves out the rest."""
    if "sessionUpdate" in news or not arguments_of(news):
        return known | news
    earlier = {key: value for key, value in arguments_of(known).items() if key not in DIRECTORIES}
    return known | news | {"rawInput": earlier | arguments_of(news)}


def compared(call: Json) -> object:
    """What makes two calls the same. A model may describe one command in other words."""
    arguments = arguments_of(call)
    if command_of(call):
        return {key: value for key, value in arguments.items() if key not in ASIDES}
    return arguments or call.get("title")


def timeout_of(call: Json, agent: str) -> float | None:
    """The seconds for which the model has let a command run; 0 is no limit."""
    arguments = arguments_of(call) if command_of(call) else {}
    per_second = {"timeout": 1000, "timeout_ms": 1000}
    if any(name in agent.lower().split() for name in ("kimi", "pi", "pi-acp")):
        per_second["timeout"] = 1
    for name, unit in per_second.items():
        if isinstance(given := arguments.get(name), int | float) and 0 <= given < 1e9:
            return given / unit
    return None


def detaches_after(call: Json) -> float | None:
    """The seconds after which Copilot CLI 1.0 moves a command to the background."""
    given = arguments_of(call).get("initial_wait")
    return given if isinstance(given, int | float) and 0 < given < 1e6 else None


def was_put_in_background(call: Json) -> bool:
    """On purpose. Of a call that has returned."""
    asked = any(arguments_of(call).get(name) is True for name in IN_BACKGROUND)
    return asked or bool(_PUT_BEHIND.match(output_of(call)))


def runs_on(call: Json) -> bool:
    """Whether a call has returned before its command has ended."""
    if call.get("kind") != "execute" or call.get("status") != "completed":
        return False
    return was_put_in_background(call) or bool(_OUTLASTED.search(output_of(call)[-1000:]))


def command_of(call: Json) -> str:
    """The exact command line, or nothing. A title is never one: a model may have written it."""
    match call:
        case {"kind": "execute", "rawInput": {"command": str(command)}}:
            return command
        case {"kind": "execute", "rawInput": {"command": list(words)}}:
            return shlex.join(words) if all(isinstance(word, str) for word in words) else ""
    return ""


def name_of(call: Json) -> str:
    return str(call.get("name") or call.get("kind") or "tool")


def is_delegation(call: Json) -> bool:
    """Whether it runs a subagent. ACP has no kind for that, but each takes a prompt."""
    return call.get("kind") in ("think", "other", None) and "prompt" in arguments_of(call)


def text_of(call: Json) -> str:
    inner = (block.get("content") for block in blocks(call, "content"))
    return "\n".join(
        str(each["text"]) for each in inner if isinstance(each, dict) and "text" in each
    )


def output_of(call: Json) -> str:
    match call:
        case {"content": [*_]} if text := text_of(call):
            return text
        case {"rawOutput": str(text) | {"content": str(text)} | {"message": str(text)}}:
            return text
    return ""


def diff_of(call: Json) -> str:
    return "\n".join(map(_diff, blocks(call, "diff")))


def paths_of(call: Json) -> list[str]:
    named = [*blocks(call, "diff"), *_objects(call.get("locations"))]
    return list(dict.fromkeys(each["path"] for each in named if isinstance(each.get("path"), str)))


def blocks(call: Json, type: str) -> list[Json]:
    return [block for block in _objects(call.get("content")) if block.get("type") == type]


def _diff(change: Json) -> str:
    # Not difflib, which takes seconds over a file whose lines are much alike.
    import pygit2

    before, after = (str(change.get(side) or "") for side in ("oldText", "newText"))
    old, new = (text.encode(errors="replace") for text in (before, after))
    patch = pygit2.Patch.create_from(old, new, flag=pygit2.enums.DiffOption.FORCE_TEXT)
    hunks = patch.data.partition(b"\n@@")[2].decode(errors="replace").removesuffix("\n")
    path = change.get("path")
    return f"--- {path}\n+++ {path}\n@@{hunks}" if hunks else ""


def _objects(value: Any) -> list[Json]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
