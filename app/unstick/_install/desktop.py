"""Unstick among the person's applications: a desktop entry and icon, or a small app on macOS."""

import plistlib
from collections.abc import Sequence
from pathlib import Path

import platformdirs

from unstick._install.autostart import autostart_enabled, login_item
from unstick._install.installer import Installer, Status
from unstick._install.launch_environment import differences
from unstick._install.launch_files import (
    BUNDLE_ID,
    desktop_entry,
    launch_command,
    launch_script,
    variables_set_by,
)
from unstick._install.managed_files import ManagedFiles, remove_if_empty
from unstick._platform.system import is_macos
from unstick._store.paths import resource


class DesktopInstaller(Installer):
    """The launcher. It also keeps the login item up to date, where that is switched on."""

    label = "Desktop"
    purpose = "Lists Unstick among your applications, with its icon."

    def __init__(self, variables: Sequence[str]) -> None:
        """`variables` are those that move the agents' files."""
        self._variables = variables

    def set_autostart(self, on: bool) -> None:
        """Raises `InstallError` if the file cannot be written or removed."""
        if on:
            login_item(self._variables).write()
        else:
            login_item(self._variables).remove()

    def status(self) -> Status:
        for files in self._in_use():
            if (status := files.status()).state == "outdated":
                there = variables_set_by(files.entry)
                if there is not None and (differing := differences(there, self._variables)):
                    return Status("outdated", f"{files.entry} uses other folders: {differing}")
                return status
        return self._launcher().status()

    def install(self, *, dry_run: bool = False) -> list[str]:
        verb = "Would write" if dry_run else "Wrote"
        return [
            f"{verb} {path}" for files in self._in_use() for path in files.write(dry_run=dry_run)
        ]

    def uninstall(self) -> list[str]:
        removed = [*self._launcher().remove(), *login_item(self._variables).remove()]
        if is_macos():
            remove_if_empty(_mac_app() / "Contents/MacOS", _mac_app() / "Contents", _mac_app())
        return [f"Removed {path}" for path in removed]

    def _in_use(self) -> list[ManagedFiles]:
        at_login = [login_item(self._variables)] if autostart_enabled() else []
        return [self._launcher(), *at_login]

    def _launcher(self) -> ManagedFiles:
        files = _files(launch_command(self._variables))
        return ManagedFiles(files, entry=next(iter(files)))


def _files(command: list[str]) -> dict[Path, bytes]:
    """What belongs where, the launcher first."""
    if is_macos():
        contents = _mac_app() / "Contents"
        about = {
            "CFBundleExecutable": "unstick",
            "CFBundleIdentifier": BUNDLE_ID,
            "CFBundleName": "Unstick",
            "CFBundlePackageType": "APPL",
        }
        return {
            contents / "MacOS" / "unstick": launch_script(command),
            contents / "Info.plist": plistlib.dumps(about),
        }
    data = platformdirs.user_data_path()
    return {
        data / "applications" / "unstick.desktop": desktop_entry(command),
        data / "icons/hicolor/scalable/apps/unstick.svg": resource(
            "icons", "unstick.svg"
        ).read_bytes(),
    }


def _mac_app() -> Path:
    return Path.home() / "Applications" / "Unstick.app"
