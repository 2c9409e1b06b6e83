"""Install the extension: one folder of Unstick's own. No setting of pi's is edited."""

import json
import os

from unstick._install.extension_folder import ExtensionFolder
from unstick._install.installer import Installer, Origin, Status
from unstick._runtimes.pi.manifest import config_folder
from unstick._store.paths import Paths


class PiInstaller(Installer):
    label = "pi extension"
    purpose = "Lets Unstick see pi's progress and dialogs, cancel it, stop its commands and reply."
    reload = "Run /reload in each running pi for this to take effect."
    programs = ("pi",)

    def __init__(self, paths: Paths) -> None:
        home, path = str(paths.state_dir), config_folder(os.environ) / "extensions" / "unstick"
        entry = (
            'import { VERSION } from "@earendil-works/pi-coding-agent";\n'
            'import { extension } from "./extension.js";\n\n'
            f"export default extension({json.dumps(home)}, VERSION);\n"
        )
        self._folder = ExtensionFolder("pi", path, home, {"index.js": entry})

    def status(self) -> Status:
        return self._folder.files().status()

    def origin(self) -> Origin | None:
        return self._folder.origin()

    def install(self, *, dry_run: bool = False) -> list[str]:
        lines = self._folder.write(dry_run=dry_run)
        return lines and [*lines, self.reload]

    def uninstall(self) -> list[str]:
        lines = self._folder.remove()
        return lines and [*lines, self.reload]
