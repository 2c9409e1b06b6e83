"""Install the extension, and with a yes turn on the setting that makes Copilot load it."""

import json
import os

from unstick._install.extension_folder import ExtensionFolder, SettingsEdit
from unstick._install.installer import Installer, InstallError, Origin, Status
from unstick._runtimes.copilot import settings
from unstick._runtimes.copilot.manifest import config_folder, extension_folder
from unstick._store.atomic_write import write_file
from unstick._store.paths import Paths

_QUESTION = (
    "Copilot loads extensions only with its experimental setting on, which also turns on its other "
    "experimental features. Turn it on?"
)
_NO_YES = (
    "Copilot loads extensions only with its experimental setting on, and nothing was changed. "
    "Add --experimental to turn it on, or --no-experimental if you start `copilot --experimental`"
)


class CopilotInstaller(Installer):
    label = "Copilot CLI extension"
    purpose = "Lets Unstick see Copilot's progress, answer its asks, cancel it and reply."
    reload = (
        "Restart each running Copilot. It asks, once for each folder if you choose so, whether "
        "the extension may handle permission requests."
    )
    programs = ("copilot",)

    def __init__(self, paths: Paths, *, experimental: bool | None = None) -> None:
        self._turns_on, self._config, home = experimental, config_folder(), str(paths.state_dir)
        self._settings = self._config / settings.SETTINGS
        entry = (
            'import { joinSession } from "@github/copilot-sdk/extension";\n'
            'import { join } from "./session.js";\n\n'
            f"await join(joinSession, {json.dumps(home)});\n"
        )
        written = {"extension.mjs": entry, "package.json": '{"type": "module"}\n'}
        self._folder = ExtensionFolder("copilot", extension_folder(self._config), home, written)

    def status(self) -> Status:
        status = self._folder.files().status()
        if status.state == "missing" or settings.is_experimental(self._config):
            return status
        why = (
            f"Copilot's experimental setting is off in {self._settings}, so only `copilot "
            "--experimental` loads it. `unstick install copilot --experimental` turns it on"
        )
        return Status(status.state, why, why)

    def origin(self) -> Origin | None:
        return self._folder.origin()

    def question(self) -> str:
        return (
            ""
            if self._turns_on is not None or settings.is_experimental(self._config)
            else _QUESTION
        )

    def install_agreed(self) -> list[str]:
        return self._install(turn_on=self._turns_on is not False, dry_run=False)

    def install(self, *, dry_run: bool = False) -> list[str]:
        if self.question() and not dry_run and not self._folder.files().is_ours():
            raise InstallError(_NO_YES)
        turn_on = bool(self._turns_on or (dry_run and self.question()))
        return self._install(turn_on=turn_on, dry_run=dry_run)

    def _install(self, *, turn_on: bool, dry_run: bool) -> list[str]:
        edit, edited, is_new = None, None, not self._folder.files().is_ours()
        if turn_on and not settings.is_experimental(self._config):
            edited, added, before = settings.turned_on(self._text())
            edit = SettingsEdit(added, before, not os.path.lexists(self._settings))
        lines = self._folder.write(edit, dry_run=dry_run)
        try:
            if edited and not dry_run:
                self._write(edited)
        except InstallError:
            if is_new:
                self._folder.remove()
            raise
        if edited:
            lines.append(f"Turn on Copilot's experimental setting in {self._settings}")
        return [*lines, self.reload] if lines else []

    def uninstall(self) -> list[str]:
        lines = []
        if (edit := self._folder.record().edit) and settings.is_experimental(self._config):
            restored = settings.turned_back(self._text(), edit.added, edit.before)
            self._write(None if edit.made_file and not restored else restored)
            lines.append(f"Turn Copilot's experimental setting off again in {self._settings}")
        if removed := self._folder.remove():
            lines += [*removed, "Restart each running Copilot."]
        return lines

    def _text(self) -> str:
        try:
            text = self._settings.read_bytes().decode()
            if not isinstance(settings.parse(text).get("experimental"), bool | None):
                raise ValueError('"experimental" is neither true nor false')
        except FileNotFoundError:
            return ""
        except (OSError, ValueError, RecursionError) as error:
            raise InstallError(f"cannot read {self._settings}: {error}") from error
        return text

    def _write(self, text: str | None) -> None:
        try:
            if text is None:
                self._settings.unlink()
            else:
                write_file(self._settings, text.encode())
        except OSError as error:
            raise InstallError(f"cannot write {self._settings}: {error.strerror}") from error
