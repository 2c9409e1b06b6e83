"""Unstick's plugin for Claude Code: one folder that holds the mod and registers the wait tool."""

import json
import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from unstick._install.installer import Installer, InstallError, Origin, Status, origin_from
from unstick._install.managed_files import ManagedFiles, remove_if_empty
from unstick._install.wait_tool import WAIT_LIMIT, wait_command, wait_environment
from unstick._platform import local_sockets
from unstick._runtimes.claude_code.manifest import config_folder, plugin_folder
from unstick._runtimes.claude_code.settings import plugin_blocker
from unstick._store.paths import Paths, resource

_SETTINGS = "hooks/settings.js"
_MARK = "// Written by `unstick install claude-code`."
_TIMERS = (
    "Extendable timers are on. At its timeout a command is now stopped, where Claude Code would "
    "move it to the background, and no command can be extended past 10 minutes "
    "(BASH_MAX_TIMEOUT_MS)."
)


class ClaudeCodeInstaller(Installer):
    label = "Claude Code plugin"
    purpose = (
        "Shows Claude Code's subagents, progress and asks, lets you answer and cancel from "
        "Unstick, and adds the wait tool."
    )
    reload = "Running sessions load it with /reload-plugins; new ones load it by themselves."

    def __init__(self, paths: Paths, *, timers: bool | None = None) -> None:
        """`timers` opts in to extendable Bash timers; None keeps the present choice."""
        self._paths = paths
        self._timers = timers

    def status(self) -> Status:
        status = self._managed().status()
        if status.state == "installed" and self._has_timers():
            status = replace(status, detail=f"{status.detail}, with extendable timers")
        if status.state != "missing" and (blocker := plugin_blocker(config_folder())):
            status = replace(status, detail=f"{status.detail}; but {blocker}", blocked=blocker)
        return status

    def origin(self) -> Origin | None:
        with suppress(ValueError, LookupError, TypeError):
            server = json.loads(_read(plugin_folder() / ".mcp.json"))["mcpServers"]["unstick"]
            return origin_from([server["command"], *server["args"]], server["env"])
        return None

    def install(self, *, dry_run: bool = False) -> list[str]:
        if not local_sockets.fits(self._paths.socket):
            raise InstallError(
                f"{self._paths.socket} is too long for a socket: set UNSTICK_HOME to a short path"
            )
        managed = self._managed()
        verb = "Update" if managed.is_ours() else "Add"
        if not managed.write(dry_run=dry_run):
            return []
        return [
            f"{verb} the plugin and the wait tool in {plugin_folder()}",
            *([_TIMERS] if self._has_timers() else []),
            f"But {blocker}." if (blocker := plugin_blocker(config_folder())) else self.reload,
        ]

    def uninstall(self) -> list[str]:
        if not self._managed().remove():
            return []
        config = config_folder()
        data = config / "plugins" / "data" / "unstick-skills-dir"  # Claude Code makes it on loading
        shutil.rmtree(data, ignore_errors=True)
        remove_if_empty(plugin_folder().parent, config)
        return [f"Remove the plugin and the wait tool in {plugin_folder()}"]

    def _has_timers(self) -> bool:
        if self._timers is None:
            return b'"timers": true' in _read(plugin_folder() / _SETTINGS)
        return self._timers

    def _managed(self) -> ManagedFiles:
        folder = plugin_folder()
        files = {folder / name: content for name, content in self._files().items()}
        return ManagedFiles(files, entry=folder / _SETTINGS, mark=_MARK, folder=folder)

    def _files(self) -> dict[str, bytes]:
        source = resource("plugins", "claude-code")
        shipped = [source / ".claude-plugin" / "plugin.json", *(source / "hooks").iterdir()]
        settings = {"socket": str(self._paths.socket), "timers": self._has_timers()}
        program, *arguments = wait_command()
        server = {
            "command": program,
            "args": arguments,
            "env": wait_environment(self._paths, gated=True),
            "timeout": WAIT_LIMIT * 1000,
        }
        return {str(file.relative_to(source)): file.read_bytes() for file in shipped} | {
            _SETTINGS: f"{_MARK}\nexport default {json.dumps(settings)};\n".encode(),
            ".mcp.json": json.dumps({"mcpServers": {"unstick": server}}, indent=2).encode(),
        }


def _read(path: Path) -> bytes:
    with suppress(OSError):
        return path.read_bytes()
    return b""
