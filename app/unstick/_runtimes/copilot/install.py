"""Install the extension, and with a yes turn on the setting that makes Copilot load it."""

import json
import os
from contextlib import suppress

import msgspec

from unstick._install.installer import Installer, InstallError, Origin, Status, origin_from
from unstick._install.managed_files import ManagedFiles, remove_if_empty
from unstick._install.wait_tool import wait_command
from unstick._runtimes.copilot import settings
from unstick._runtimes.copilot.manifest import config_folder, extension_folder
from unstick._store.atomic_write import write_file
from unstick._store.paths import Paths, resource

_HEADER = "// Written by `unstick install copilot`; `unstick uninstall copilot` removes it."
_RECORD = "installed.json"
_QUESTION = (
    "Copilot loads extensions only with its experimental setting on, which also turns on its other "
    "experimental features. Turn it on?"
)
_NO_YES = (
    "Copilot loads extensions only with its experimental setting on, and nothing was changed. "
    "Add --experimental to turn it on, or --no-experimental if you start `copilot --experimental`"
)


class _Edit(msgspec.Struct):
    """What it takes to undo the change to the settings."""

    added: str
    before: str
    made_file: bool


class _Record(msgspec.Struct):
    folders_made: int  # how many above its own were made for it, and so are to go with it
    command: list[str] = []
    environment: dict[str, str] = {}
    edit: _Edit | None = None


class CopilotInstaller(Installer):
    label = "Copilot CLI extension"
    purpose = "Lets Unstick see Copilot's progress, answer its asks, cancel it and reply."
    reload = (
        "Restart each running Copilot. It asks, once for each folder if you choose so, whether "
        "the extension may handle permission requests."
    )
    programs = ("copilot",)

    def __init__(self, paths: Paths, *, experimental: bool | None = None) -> None:
        self._paths, self._turns_on = paths, experimental
        self._config = config_folder()
        self._folder = extension_folder(self._config)
        self._settings = self._config / settings.SETTINGS

    def status(self) -> Status:
        status = self._managed(self._record()).status()
        if status.state == "missing" or settings.is_experimental(self._config):
            return status
        why = (
            f"Copilot's experimental setting is off in {self._settings}, so only `copilot "
            "--experimental` loads it. `unstick install copilot --experimental` turns it on"
        )
        return Status(status.state, why, why)

    def origin(self) -> Origin | None:
        record = self._record()
        return origin_from(record.command, record.environment)

    def question(self) -> str:
        return (
            ""
            if self._turns_on is not None or settings.is_experimental(self._config)
            else _QUESTION
        )

    def install_agreed(self) -> list[str]:
        return self._install(turn_on=self._turns_on is not False, dry_run=False)

    def install(self, *, dry_run: bool = False) -> list[str]:
        if self.question() and not dry_run and not self._managed(self._record()).is_ours():
            raise InstallError(_NO_YES)
        turn_on = bool(self._turns_on or (dry_run and self.question()))
        return self._install(turn_on=turn_on, dry_run=dry_run)

    def _install(self, *, turn_on: bool, dry_run: bool) -> list[str]:
        record, edited = self._record(), None
        if turn_on and not settings.is_experimental(self._config):
            edited, added, before = settings.turned_on(self._text())
            record.edit = _Edit(added, before, not os.path.lexists(self._settings))
        managed = self._managed(record)
        is_new = not managed.is_ours()
        try:
            changed = managed.write(dry_run=dry_run)
            if edited and not dry_run:
                self._write(edited)
        except InstallError:
            if is_new and not dry_run:
                managed.remove()
                remove_if_empty(*self._folder.parents[: record.folders_made])
            raise
        lines = [f"{'Add' if is_new else 'Update'} the extension {self._folder}"] if changed else []
        if edited:
            lines.append(f"Turn on Copilot's experimental setting in {self._settings}")
        return [*lines, self.reload] if lines else []

    def uninstall(self) -> list[str]:
        record, lines = self._record(), []
        if (edit := record.edit) and settings.is_experimental(self._config):
            restored = settings.turned_back(self._text(), edit.added, edit.before)
            self._write(None if edit.made_file and not restored else restored)
            lines.append(f"Turn Copilot's experimental setting off again in {self._settings}")
        if self._managed(record).remove():
            remove_if_empty(*self._folder.parents[: record.folders_made])
            lines += [f"Remove {self._folder}", "Restart each running Copilot."]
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

    def _record(self) -> _Record:
        with suppress(OSError, ValueError):
            return msgspec.json.decode((self._folder / _RECORD).read_bytes(), type=_Record)
        return _Record(sum(not os.path.lexists(folder) for folder in self._folder.parents))

    def _managed(self, kept: _Record) -> ManagedFiles:
        shipped = [
            f for part in ("copilot", "client") for f in resource("plugins", part).glob("*.js")
        ]
        files = {self._folder / path.name: path.read_bytes() for path in shipped}
        home, entry = str(self._paths.state_dir), self._folder / "extension.mjs"
        record = _Record(kept.folders_made, wait_command(), {"UNSTICK_HOME": home}, kept.edit)
        files[self._folder / _RECORD] = msgspec.json.encode(record)
        files[self._folder / "package.json"] = b'{"type": "module"}\n'
        files[entry] = (
            f"{_HEADER}\n"
            'import { joinSession } from "@github/copilot-sdk/extension";\n'
            'import { join } from "./session.js";\n\n'
            f"await join(joinSession, {json.dumps(home)});\n"
        ).encode()
        return ManagedFiles(files, entry, _HEADER, self._folder, obsolete="*.js")
