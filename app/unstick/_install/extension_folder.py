"""An extension that is one folder inside an agent's own, with a record of its install."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from unstick._install.installer import InstallError, Origin, origin_from
from unstick._install.managed_files import ManagedFiles, remove_if_empty
from unstick._install.wait_tool import wait_command
from unstick._store.paths import resource

_RECORD = "installed.json"


class SettingsEdit(msgspec.Struct):
    """What it takes to undo a change to the agent's settings."""

    added: str
    before: str
    made_file: bool


class Record(msgspec.Struct):
    folders_made: int  # how many above its own were made for it, and so are to go with it
    command: list[str] = []
    environment: dict[str, str] = {}
    edit: SettingsEdit | None = None


class ExtensionFolder:
    def __init__(self, target: str, path: Path, home: str, written: Mapping[str, str]) -> None:
        """It holds the target's shipped scripts and the `written` files, its entry point first."""
        self.path = path
        self._target, self._home, self._written = target, home, written

    def record(self) -> Record:
        with suppress(OSError, ValueError):
            return msgspec.json.decode((self.path / _RECORD).read_bytes(), type=Record)
        return Record(sum(not os.path.lexists(folder) for folder in self.path.parents))

    def origin(self) -> Origin | None:
        record = self.record()
        return origin_from(record.command, record.environment)

    def files(self, edit: SettingsEdit | None = None) -> ManagedFiles:
        name, kept = self._target, self.record()
        header = f"// Written by `unstick install {name}`; `unstick uninstall {name}` removes it."
        shipped = (f for part in (name, "client") for f in resource("plugins", part).glob("*.js"))
        files = {self.path / path.name: path.read_bytes() for path in shipped}
        environment = {"UNSTICK_HOME": self._home}
        record = Record(kept.folders_made, wait_command(), environment, edit or kept.edit)
        files[self.path / _RECORD] = msgspec.json.encode(record)
        (entry, script), *others = ((self.path / k, text) for k, text in self._written.items())
        files |= {path: text.encode() for path, text in (*others, (entry, f"{header}\n{script}"))}
        return ManagedFiles(files, entry, header, self.path, obsolete="*.js")

    def write(self, edit: SettingsEdit | None = None, *, dry_run: bool) -> list[str]:
        """Returns what changed. If a first install fails, it leaves no folder behind."""
        files, made = self.files(edit), self.record().folders_made
        verb = "Update" if files.is_ours() else "Add"
        try:
            changed = files.write(dry_run=dry_run)
        except InstallError:
            remove_if_empty(*self.path.parents[:made])
            raise
        return [f"{verb} the extension {self.path}"] if changed else []

    def remove(self) -> list[str]:
        made = self.record().folders_made
        if not self.files().remove():
            return []
        remove_if_empty(*self.path.parents[:made])
        return [f"Remove {self.path}"]
