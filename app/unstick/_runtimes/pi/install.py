"""Install the extension: one folder of Unstick's own. No setting of pi's is edited."""

import json
import os
from contextlib import suppress

from unstick._install.installer import Installer, InstallError, Origin, Status, origin_from
from unstick._install.managed_files import ManagedFiles, remove_if_empty
from unstick._install.wait_tool import wait_command
from unstick._runtimes.pi.manifest import config_folder
from unstick._store.paths import Paths, resource

_HEADER = "// Written by `unstick install pi`; `unstick uninstall pi` removes it."
_RECORD = "installed.json"


class PiInstaller(Installer):
    label = "pi extension"
    purpose = "Lets Unstick see pi's progress and dialogs, cancel it, stop its commands and reply."
    reload = "Run /reload in each running pi for this to take effect."
    programs = ("pi",)

    def __init__(self, paths: Paths) -> None:
        self._paths = paths
        self._folder = config_folder(os.environ) / "extensions" / "unstick"

    def status(self) -> Status:
        return self._managed().status()

    def origin(self) -> Origin | None:
        record = self._record()
        return origin_from(record.get("command"), record.get("environment"))

    def install(self, *, dry_run: bool = False) -> list[str]:
        managed, made = self._managed(), self._folders_made()
        verb = "Update" if managed.is_ours() else "Add"
        try:
            changed = managed.write(dry_run=dry_run)
        except InstallError:
            remove_if_empty(*self._folder.parents[:made])
            raise
        return [f"{verb} the extension {self._folder}", self.reload] if changed else []

    def uninstall(self) -> list[str]:
        made = self._folders_made()
        if not self._managed().remove():
            return []
        remove_if_empty(*self._folder.parents[:made])
        return [f"Remove {self._folder}", self.reload]

    def _record(self) -> dict[str, object]:
        with suppress(OSError, ValueError, TypeError):
            return dict(json.loads((self._folder / _RECORD).read_bytes()))
        return {}

    def _folders_made(self) -> int:
        """How many folders above its own were made for it, and so are to go with it."""
        if isinstance(made := self._record().get("folders_made"), int):
            return made
        return sum(not os.path.lexists(folder) for folder in self._folder.parents)

    def _managed(self) -> ManagedFiles:
        shipped = [f for part in ("pi", "client") for f in resource("plugins", part).glob("*.js")]
        files = {self._folder / path.name: path.read_bytes() for path in shipped}
        home, entry = str(self._paths.state_dir), self._folder / "index.js"
        record = {
            "command": wait_command(),
            "environment": {"UNSTICK_HOME": home},
            "folders_made": self._folders_made(),
        }
        files[self._folder / _RECORD] = json.dumps(record).encode()
        files[entry] = (
            f"{_HEADER}\n"
            'import { VERSION } from "@earendil-works/pi-coding-agent";\n'
            'import { extension } from "./extension.js";\n\n'
            f"export default extension({json.dumps(home)}, VERSION);\n"
        ).encode()
        return ManagedFiles(files, entry, _HEADER, self._folder, obsolete="*.js")
