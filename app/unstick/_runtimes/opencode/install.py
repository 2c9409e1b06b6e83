"""Install the plugin for both OpenCode dialects.

Only files of Unstick's own are written: an entry in OpenCode's plugins folder, and the modules
that it imports. The plugin adds the wait tool itself, so the person's config is never edited.
"""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path

from unstick._install.installer import Installer, InstallError, Origin, Status, origin_from
from unstick._install.managed_files import ManagedFiles, remove_if_empty
from unstick._install.wait_tool import wait_command, wait_environment
from unstick._runtimes.opencode.via_plugin import offline_start, sockets
from unstick._store.paths import Paths, resource

_HEADER = "// Written by `unstick install opencode`; `unstick uninstall opencode` removes it.\n"
_MADE = "folders-made"
_RESTART = "Restart OpenCode for this to take effect (for 2.x: `opencode service restart`)."


class OpenCodeInstaller(Installer):
    label = "OpenCode plugin"
    purpose = (
        "Lets Unstick extend and stop running commands and reach a plain OpenCode 1.x terminal, "
        "and gives agents a subagent timeout and the wait tool."
    )
    reload = _RESTART

    def __init__(self, paths: Paths) -> None:
        self._paths = paths
        self._folder = _config_folder()
        self._entry = self._folder / "plugins" / "unstick.js"
        # Not inside plugins/, where 2.x would take the folder for a second plugin.
        self._modules = self._folder / "unstick-plugin"

    def status(self) -> Status:
        return self._managed().status()

    def origin(self) -> Origin | None:
        with suppress(OSError, ValueError):
            call = self._entry.read_text(encoding="utf-8").partition("export default plugin(")[2]
            match json.loads(call.rstrip().removesuffix(")")):
                case {"wait": {"command": command, "environment": environment}}:
                    return origin_from(command, environment)
        return None

    def install(self, *, dry_run: bool = False) -> list[str]:
        if not sockets.fits(self._paths):
            raise InstallError(
                f"{self._paths.run_dir} is too long a path for the plugin's socket: "
                "set UNSTICK_HOME to a shorter one"
            )
        managed, made = self._managed(), self._folders_made()
        verb = "Update" if managed.is_ours() else "Add"
        try:
            if not managed.write(dry_run=dry_run):
                return []
        except InstallError:
            remove_if_empty(*self._entry.parents[:made])
            raise
        hurried = offline_start.add([self._folder, *_other_folders()], dry_run=dry_run)
        return [
            f"{verb} the plugin {self._entry}, which also adds the wait tool",
            f"{verb} its modules in {self._modules}",
            *(f"Add {path}, so that OpenCode 1 starts quickly offline" for path in hurried),
            _RESTART,
        ]

    def uninstall(self) -> list[str]:
        sockets.remove_stale(self._paths)
        made = self._folders_made()
        if removed := self._managed().remove():
            removed += offline_start.remove([self._folder, *_other_folders()])
            remove_if_empty(*self._entry.parents[:made])
        return [*(f"Remove {path}" for path in removed), _RESTART] if removed else []

    def _folders_made(self) -> int:
        """How many folders above the entry were made for it, and so are to go with it."""
        with suppress(OSError, ValueError):
            return int((self._modules / _MADE).read_text())
        return sum(not os.path.lexists(folder) for folder in self._entry.parents)

    def _managed(self) -> ManagedFiles:
        shipped = sorted(resource("plugins", "opencode").glob("*.js"))
        files = {self._modules / path.name: path.read_bytes() for path in shipped}
        wait = {"command": wait_command(), "environment": wait_environment(self._paths, gated=True)}
        settings = json.dumps({"runDir": str(self._paths.run_dir), "wait": wait}, indent=2)
        entry = (
            f"{_HEADER}// Modules: {hashlib.sha256(b''.join(files.values())).hexdigest()[:16]}\n"
            # By its whole path, because plugins/ may be a link into someone's dotfiles.
            f"import {{ plugin }} from {json.dumps(str(self._modules / 'index.js'))}\n\n"
            f"export default plugin({settings})\n"
        )
        files[self._modules / _MADE] = str(self._folders_made()).encode()
        files[self._entry] = entry.encode()
        return ManagedFiles(files, self._entry, _HEADER.strip(), self._modules, obsolete="*.js")


def _config_folder() -> Path:
    folder = os.environ.get("OPENCODE_CONFIG_DIR")
    return Path(folder).absolute() if folder else _default_folder()


def _default_folder() -> Path:
    """OpenCode follows the XDG convention on macOS too."""
    base = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    return base.absolute() / "opencode"


def _other_folders() -> list[Path]:
    """OpenCode 1 also reads these, whichever holds the plugin. Its install script makes one."""
    return [folder for folder in (_default_folder(), Path.home() / ".opencode") if folder.is_dir()]
