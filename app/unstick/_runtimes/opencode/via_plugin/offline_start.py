"""Keep the plugin from slowing OpenCode 1's start when the npm registry cannot be reached.

OpenCode 1.19 installs an npm package in each of its config folders, and waits for that only if it
has a plugin to load. Offline, npm pauses for 70 seconds between its tries. A `.npmrc` there
shortens the pauses. The install itself still happens, for a person's own tools may need it.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from unstick._install.installer import InstallError
from unstick._install.managed_files import ManagedFiles, remove_if_empty

_MARK = "# Written by `unstick install opencode`"
_NPMRC = f"{_MARK}\nfetch-retry-mintimeout=50\nfetch-retry-maxtimeout=100\n"


def add(folders: Iterable[Path], *, dry_run: bool) -> list[Path]:
    """Returns the files written. A folder that has the package, or a `.npmrc`, is left alone."""
    added = []
    for folder in dict.fromkeys(folders):
        files = _files(folder)
        has_package = (folder / "node_modules" / "@opencode-ai" / "plugin").exists()
        if not has_package and not os.path.lexists(files.entry):
            with suppress(InstallError):  # OpenCode skips a folder that it cannot write, too
                files.write(dry_run=dry_run)
                added.append(files.entry)
    return added


def remove(folders: Iterable[Path]) -> list[Path]:
    removed = []
    for folder in dict.fromkeys(folders):
        if (files := _files(folder)).is_ours():
            files.remove()
            remove_if_empty(folder / "node_modules")
            removed.append(files.entry)
    return removed


def _files(folder: Path) -> ManagedFiles:
    # npm reads the `.npmrc` of the nearest folder that has node_modules, which may be the home.
    entry, anchor = folder / ".npmrc", folder / "node_modules" / ".unstick"
    return ManagedFiles({entry: _NPMRC.encode(), anchor: b""}, entry, _MARK)
