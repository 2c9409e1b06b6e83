"""Add the wait tool to Codex's config.toml, and a hook. Watching needs nothing installed."""

import codecs
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from unstick._install.installer import Installer, InstallError, Origin, Status, origin_from
from unstick._install.wait_tool import LIMIT_VARIABLE, WAIT_LIMIT, wait_command, wait_environment
from unstick._runtimes.codex.outside.hooks_file import HooksFile, hook_command
from unstick._runtimes.codex.wait_sandbox import LAUNCHER, STATE
from unstick._store.atomic_write import write_file
from unstick._store.paths import Paths

if TYPE_CHECKING:
    from tomlkit import TOMLDocument

_SERVERS, _NAME = "mcp_servers", "unstick"
# The first line of a config.toml that exists only for the wait tool, and so is to go with it.
_MADE = "# Created by `unstick install codex`.\n"
_NEW_SESSIONS = "Codex sessions that start from now on will see the change."


class CodexInstaller(Installer):
    label = "Codex wait tool and hook"
    purpose = (
        "Gives Codex's agents the wait tool, and shows the asks of a Codex outside its daemon, "
        "such as an editor's. Watching plain `codex` needs no set-up."
    )
    reload = _NEW_SESSIONS

    def __init__(self, paths: Paths) -> None:
        home = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex").absolute()
        self._tool, self._hooks = _WaitTool(paths, home / "config.toml"), HooksFile(home)
        self._command = hook_command(paths.socket)

    def status(self) -> Status:
        tool, command = self._tool.status(), self._hooks.command()
        if tool.state != "installed":
            return tool
        if command not in (None, self._command):
            return Status("outdated", f"{self._hooks.path} names another copy of Unstick")
        if not (lack := self._hooks.lack()):
            return Status("installed", f"{tool.detail} and {self._hooks.path}")
        blocked = lack.reason if command else ""
        return Status("installed", f"{tool.detail}, but {lack.reason}", blocked)

    def origin(self) -> Origin | None:
        return self._tool.origin()

    def install(self, *, dry_run: bool = False) -> list[str]:
        self._hooks.add(self._command, dry_run=True)  # so that a bad file changes neither
        changes = self._tool.install(dry_run=dry_run)
        return _with_note(changes + self._hooks.add(self._command, dry_run=dry_run))

    def update(self) -> list[str]:
        """A new hook would stop the next terminal at a dialog that nobody expects."""
        return self.install() if self._hooks.command() else _with_note(self._tool.install())

    def uninstall(self) -> list[str]:
        return _with_note(self._hooks.remove() + self._tool.uninstall())


def _with_note(changes: list[str]) -> list[str]:
    return [*changes, _NEW_SESSIONS] if changes else []


class _WaitTool:
    def __init__(self, paths: Paths, file: Path) -> None:
        self._paths, self._file = paths, file

    def status(self) -> Status:
        try:
            entry = self._entry(self._parse(self._read()))
        except InstallError as error:
            return Status("missing", str(error))
        if entry is None or not _is_ours(entry):
            return Status("missing", f"the wait tool is not in {self._file}")
        if self._wanted(entry) != entry:
            return Status("outdated", f"{self._file} names another copy of Unstick")
        return Status("installed", str(self._file))

    def origin(self) -> Origin | None:
        match self._entry(self._parse(self._read())):
            case {"command": program, "args": [*arguments], "env": environment}:
                return origin_from([program, *arguments], environment)
        return None

    def install(self, *, dry_run: bool = False) -> list[str]:
        import tomlkit

        before = self._read()
        document = self._parse(before)
        entry = self._entry(document)
        if entry is not None and not _is_ours(entry):
            raise InstallError(
                f"{self._file} has an MCP server named {_NAME} that Unstick did not add: "
                "rename or remove it first"
            )
        wanted = self._wanted(entry or {})
        if wanted == entry:
            return []
        servers: Any = document.get(_SERVERS)
        if entry is not None:
            for key, value in wanted.items():
                if entry.get(key) != value:
                    servers[_NAME][key] = value
            after = document.as_string()
        elif isinstance(servers, tomlkit.items.InlineTable):
            servers[_NAME] = wanted
            after = document.as_string()
        else:
            after = (before if self._file.exists() else _MADE) + _block(wanted, before)
        if self._entry(self._parse(after)) != wanted:
            raise InstallError(f"cannot add the wait tool to {self._file} as it is laid out")
        if not dry_run:
            self._write(after)
        verb = "Add" if entry is None else "Update"
        return [f"{verb} the wait tool, [{_SERVERS}.{_NAME}], in {self._file}"]

    def uninstall(self) -> list[str]:
        before = self._read()
        document = self._parse(before)
        entry = self._entry(document)
        if entry is None or not _is_ours(entry):
            return []
        after = self._without(before, document, entry)
        if after.strip() == _MADE.strip():
            try:
                self._file.unlink()
            except OSError as error:
                raise InstallError(f"cannot remove {self._file}: {error.strerror}") from error
            with suppress(OSError):  # Codex keeps its own files there
                self._file.parent.rmdir()
        else:
            self._write(after.removeprefix(_MADE))
        return [f"Remove the wait tool from {self._file}"]

    def _without(self, text: str, document: "TOMLDocument", entry: dict[str, Any]) -> str:
        # Cutting out the very text that was added keeps the comments after it, which a TOML
        # table would take with it. Only an entry that was edited since needs the general way.
        with suppress(InstallError):
            cut = text.replace(_block(entry, text), "", 1)
            if self._entry(self._parse(cut)) is None:
                return cut
        servers: Any = document[_SERVERS]
        body = servers[_NAME].as_string() if hasattr(servers[_NAME], "as_string") else ""
        comments = [line for line in body.splitlines(keepends=True) if line.startswith("#")]
        del servers[_NAME]
        return document.as_string() + "".join(comments)

    def _wanted(self, entry: Mapping[str, Any]) -> dict[str, Any]:
        """The entry as it should be. Keys that the person has added are kept."""
        program, *arguments = wait_command()
        environment = {k: v for k, v in entry.get("env", {}).items() if k != "UNSTICK_HOME"}
        return {
            **entry,
            "command": program,
            "args": arguments,
            "env": environment | wait_environment(self._paths, sandbox_keys=(STATE, LAUNCHER)),
            # Codex passes on only a few variables, and these lead to its config and our socket.
            "env_vars": sorted(
                {*entry.get("env_vars", ()), "CODEX_HOME", "XDG_STATE_HOME"}, key=str
            ),
            "tool_timeout_sec": WAIT_LIMIT,
        }

    def _entry(self, document: "TOMLDocument") -> dict[str, Any] | None:
        servers = document.unwrap().get(_SERVERS, {})
        if not isinstance(servers, dict) or not isinstance(servers.get(_NAME, {}), dict):
            raise InstallError(f"in {self._file}, {_SERVERS} is not a table of tables")
        return servers.get(_NAME)

    def _read(self) -> str:
        try:
            return self._file.read_bytes().decode("utf-8-sig")
        except FileNotFoundError:
            return ""
        except (OSError, UnicodeDecodeError) as error:
            raise InstallError(f"cannot read {self._file}: {error}") from error

    def _parse(self, text: str) -> "TOMLDocument":
        import tomlkit

        try:
            return tomlkit.parse(text)
        except tomlkit.exceptions.TOMLKitError as error:
            raise InstallError(f"{self._file} is not valid TOML: {error}") from error

    def _write(self, text: str) -> None:
        try:
            had_mark = self._file.exists() and self._file.read_bytes().startswith(codecs.BOM_UTF8)
            write_file(self._file, text.encode("utf-8-sig" if had_mark else "utf-8"), mode=0o600)
        except OSError as error:
            raise InstallError(f"cannot write {self._file}: {error.strerror}") from error


def _is_ours(entry: Mapping[str, Any]) -> bool:
    return isinstance(entry.get("env"), dict) and LIMIT_VARIABLE in entry["env"]


def _block(entry: Mapping[str, Any], beside: str) -> str:
    """The entry as text to append, with the line endings of the text that it goes `beside`."""
    import tomlkit

    environment = tomlkit.inline_table()
    environment.update(entry["env"])
    text = "\n" + tomlkit.dumps({_SERVERS: {_NAME: {**entry, "env": environment}}})
    return text.replace("\n", "\r\n") if "\r\n" in beside else text
