"""Unstick's hook in Codex's hooks.json, and whether the person has trusted it.

The hook is added as one piece of text, so that cutting it out restores the file. It goes last,
because Codex remembers which hooks are trusted by their position.
"""

import hashlib
import json
import re
import shlex
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

from unstick._core.model.abilities import Unavailable
from unstick._install.installer import InstallError, own_command
from unstick._store.atomic_write import write_file

_KEYS = ("hooks", "PermissionRequest")  # the way to the list that holds it
_END = "codex/ask 2>/dev/null || true"  # Codex takes a hook's exit status 2 for a refusal
_TIMEOUT = 15
_SPACE = " \t\r\n"
_GAP = re.compile(r"[\s,:]*")
_TO_TRUST = "start `codex` and trust it under “Hooks need review”, or in `/hooks`"


def hook_command(socket: Path) -> str:
    return f"{shlex.join([*own_command(), '--hook', str(socket)])} {_END}"


class HooksFile:
    def __init__(self, home: Path) -> None:
        self.path = home / "hooks.json"

    def command(self) -> str | None:
        """None if the hook is not there."""
        return found[1]["command"] if (found := self._ours()) else None

    def lack(self) -> Unavailable | None:
        """Why Codex will not run the hook. It skips one that is not trusted in silence."""
        config: dict[str, Any] = {}
        with suppress(OSError, ValueError):
            config = tomllib.loads(self.path.with_name("config.toml").read_text("utf-8-sig"))
        if not (found := self._ours()):
            # A front end takes a target that is installed for one that the agent has yet to load.
            target = None if _at(config, "mcp_servers", "unstick") else "codex"
            reason = "Unstick's hook is not installed: `unstick install codex` adds it"
            return Unavailable(reason, target)
        index, hook = found
        keys = (f"{path}:permission_request:{index}:0" for path in (self.path, self.path.resolve()))
        state = next(filter(None, (_at(config, "hooks", "state", key) for key in keys)), None)
        if _at(config, "features", "hooks") is False:
            return Unavailable("Codex runs no hooks: `features.hooks` is off in its config.toml")
        if _at(state, "enabled") is False:
            return Unavailable("Unstick's hook is switched off: turn it on in Codex's `/hooks`")
        if _at(state, "trusted_hash") != _digest(hook):
            return Unavailable(f"Unstick's hook is not trusted yet: {_TO_TRUST}")
        return None

    def add(self, command: str, *, dry_run: bool = False) -> list[str]:
        before = self._read()
        if found := _find(self._groups(before)):
            old = found[1]["command"]
            if old == command:
                return []
            after = (before or "").replace(json.dumps(old), json.dumps(command))
            if after == before:  # it was saved again with other escapes
                after = _with(self._without(after, old), command)
        else:
            after = _with(before, command)
        if not dry_run:
            self._write(after)
        verb = "Update" if found else "Add"
        return [f"{verb} the hook in {self.path}", f"Codex runs it only if you {_TO_TRUST}."]

    def remove(self) -> list[str]:
        before = self._read()
        if before is None or _END not in before or not (found := _find(self._groups(before))):
            return []
        command = found[1]["command"]
        self._write(None if before == _with(None, command) else self._without(before, command))
        return [f"Remove the hook from {self.path}"]

    def _without(self, text: str, command: str) -> str:
        pieces = [_piece(command, depth, text) for depth in range(len(_KEYS) + 1)]
        whole = "\n" + _with(None, command)
        for piece in (whole, *(comma + each for each in pieces for comma in (",", ""))):
            with suppress(InstallError):
                if not _find(self._groups(cut := text.replace(piece, "", 1))):
                    return cut
        document = json.loads(text)  # it was edited since
        groups = _at(document, *_KEYS)
        while found := _find(groups):
            del groups[found[0]]["hooks"][0]
            if not groups[found[0]]["hooks"]:
                del groups[found[0]]
        return json.dumps(document, indent=2, ensure_ascii=False) + "\n"

    def _ours(self) -> tuple[int, dict[str, Any]] | None:
        with suppress(InstallError):
            return _find(self._groups(self._read()))
        return None

    def _groups(self, text: str | None) -> list[Any]:
        try:
            document = json.loads(text) if text and text.strip(_SPACE) else {}
        except (ValueError, RecursionError) as error:
            raise InstallError(f"{self.path} is not valid JSON: {error}") from error
        events = document.get(_KEYS[0], {}) if isinstance(document, dict) else None
        groups = events.get(_KEYS[1], []) if isinstance(events, dict) else None
        if not isinstance(groups, list):
            raise InstallError(f"in {self.path}, {'.'.join(_KEYS)} is not a list")
        return groups

    def _read(self) -> str | None:
        try:
            return self.path.read_bytes().decode()
        except FileNotFoundError:
            return None
        except (OSError, UnicodeDecodeError) as error:
            raise InstallError(f"cannot read {self.path}: {error}") from error

    def _write(self, text: str | None) -> None:
        try:
            if text is None:
                self.path.unlink()
            else:
                write_file(self.path, text.encode(), mode=0o600)
        except OSError as error:
            raise InstallError(f"cannot write {self.path}: {error.strerror}") from error


def _at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _find(groups: list[Any]) -> tuple[int, dict[str, Any]] | None:
    for index, group in enumerate(groups):
        match group:
            case {"hooks": [{"command": str(command)} as hook, *_]} if command.endswith(_END):
                return index, hook
    return None


def _digest(hook: dict[str, Any]) -> str:
    """What Codex 0.177 records when a person trusts a hook."""
    whole = {"event_name": "permission_request", "hooks": [{"async": False, "timeout": 600} | hook]}
    text = json.dumps(whole, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{hashlib.sha256(text.encode(errors='replace')).hexdigest()}"


def _piece(command: str, depth: int, beside: str) -> str:
    """The text to add to a file that already has the first `depth` of `_KEYS`."""
    text = json.dumps({"hooks": [{"type": "command", "command": command, "timeout": _TIMEOUT}]})
    if depth < 2:
        text = f'"{_KEYS[1]}": [{text}]'
    if depth < 1:
        text = f'"{_KEYS[0]}": {{{text}}}'
    return ("\r\n" if "\r\n" in beside else "\n") + "  " * (depth + 1) + text


def _with(text: str | None, command: str) -> str:
    if text is None:
        return f"{{{_piece(command, 0, '').lstrip()}}}\n"
    if not text.strip(_SPACE):
        return f"{text}\n{_with(None, command)}"
    start, depth = text.index("{"), 0
    while depth < len(_KEYS) and (inner := _members(text, start).get(_KEYS[depth])):
        start, depth = inner, depth + 1
    closing = json.JSONDecoder().raw_decode(text, start)[1] - 1
    end = len(text[:closing].rstrip(_SPACE))
    comma = "," if end > start + 1 else ""
    return text[:end] + comma + _piece(command, depth, text) + text[end:]


def _members(text: str, start: int) -> dict[str, int]:
    """Where each value begins, in the JSON object that begins at `start`."""
    decode, found = json.JSONDecoder().raw_decode, {}
    at = _past_gap(text, start + 1)
    while text[at] != "}":
        key, at = decode(text, at)
        found[key] = _past_gap(text, at)
        at = _past_gap(text, decode(text, found[key])[1])
    return found


def _past_gap(text: str, at: int) -> int:
    return gap.end() if (gap := _GAP.match(text, at)) else at
