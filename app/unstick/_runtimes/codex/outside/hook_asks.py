"""Translate a call of the PermissionRequest hook into an ask.

The hook is told a command and its folder, but not what else Codex would grant with it: added
permissions, another environment, or a shell of the model's choice. Only the model's own call, in
the rollout file, shows that there is none of that. Without it, no rule for the text applies.
"""

import json
import re
from collections.abc import Iterable
from typing import Unpack

from unstick._adapters import ask_builders as build
from unstick._core.model.asks import Ask
from unstick._core.model.events import CallSeen
from unstick._runtimes.codex.outside.hook_calls import Request
from unstick._runtimes.codex.translation.asks import OUTSIDE
from unstick._runtimes.codex.translation.items import is_shell

THERE = "Only the program that started this Codex can answer it"
SCRIPT = "exec"  # the tool whose code makes calls that the rollout file does not show

_PLAIN = frozenset({
    "cmd", "workdir", "shell", "login", "tty", "yield_time_ms", "max_output_tokens",
    "sandbox_permissions", "justification", "prefix_rule",
})  # fmt: skip
_UNKNOWN = f"{OUTSIDE}, and may be asking for more than that"
_FILE = re.compile(
    r"^[^\S\n]*\*\*\* (Add File|Delete File|Update File|Move to):(.*)$", re.MULTILINE
)
_ELSEWHERE = "*** Environment ID:"


def calls_behind(request: Request, running: Iterable[CallSeen]) -> list[CallSeen]:
    """The hook does not name its call. These are the ones that it could be."""
    match request.tool_name, request.tool_input:
        case "Bash", {"command": str(command)}:
            return [c for c in running if (c.tool, c.summary) in (("bash", command), (SCRIPT, ""))]
        case "apply_patch", {"command": str(patch)}:
            given = ((call, (call.arguments or {}).values()) for call in running)
            return [call for call, values in given if any(patch in str(v) for v in values)]
    same = request.tool_name, request.tool_input
    return [call for call in running if (call.tool, call.arguments) == same]


def ask_of(
    id: str,
    request: Request,
    project: str,
    calls: list[CallSeen],
    *,
    contained: bool = False,
    **facts: Unpack[build.Facts],
) -> Ask:
    """`calls` are from `calls_behind`."""
    ids = id, request.thread
    match request.tool_name, request.tool_input:
        case "Bash", {"description": str(wish)} if wish.startswith("network-access "):
            facts["title"] = f"Allow network access to {wish.partition(' ')[2]}?"
        case "Bash", {"command": str(command)} as given:
            plain = bool(calls) and all(map(_is_plain, calls))
            facts["sandbox"], facts["beyond_text"] = OUTSIDE if plain else _UNKNOWN, not plain
            facts["reason"] = str(given.get("description") or "")
            return build.shell_ask(
                *ids, command, directory=request.cwd, project=project, contained=contained, **facts
            )
        case "apply_patch", {"command": str(patch)} if files := _FILE.findall(patch):
            # A patch inside a command may follow a `cd`, which moves its relative paths.
            paths = [path.strip() for _, path in files]
            placed = bool(calls) and all(_is_placed(call, request.cwd, project) for call in calls)
            facts["beyond_text"] = _ELSEWHERE in patch
            facts["truncated"] = not (placed or all(path.startswith("/") for path in paths))
            return build.edit_ask(
                *ids, paths, request.cwd, _as_diff(patch), contained=contained, **facts
            )
        case tool, given if tool.startswith("mcp__"):
            facts["patterns"], facts["detail"] = ("*",), _shown(given)
            return build.tool_ask(*ids, tool, **facts)
    facts["detail"] = f"{request.tool_name}\n{_shown(request.tool_input)}"
    return build.terminal_only_ask(*ids, THERE, **facts)


def _is_plain(call: CallSeen) -> bool:
    given = {key: value for key, value in (call.arguments or {}).items() if value is not None}
    return (
        given.keys() <= _PLAIN
        and given.get("sandbox_permissions") in (None, "use_default", "require_escalated")
        and is_shell(str(given.get("shell", "/bin/sh")))
    )


def _is_placed(call: CallSeen, folder: str, project: str) -> bool:
    if call.tool == "apply_patch":
        return True
    workdir = (call.arguments or {}).get("workdir") or project
    return (call.summary or "").startswith("apply_patch") and workdir == folder


def _as_diff(patch: str) -> str:
    """Codex's patches have a diff's lines under headings of their own."""
    lines: list[str] = []
    for line in patch.strip().split("\n"):
        if line[:1].isspace() or not (heading := _FILE.match(line)):
            if line not in ("*** Begin Patch", "*** End Patch", "*** End of File"):
                lines.append(line)
            continue
        verb, path = heading[1], heading[2].strip()
        if verb == "Move to":
            lines[-1:] = [f"+++ {path}"]
        else:
            lines.append(f"--- {'/dev/null' if verb == 'Add File' else path}")
            lines.append(f"+++ {'/dev/null' if verb == 'Delete File' else path}")
    return "\n".join(lines) + "\n"


def _shown(given: object) -> str:
    return json.dumps(given, indent=2, ensure_ascii=False)
