"""Keep the plugin from slowing OpenCode 1's start when the npm registry cannot be reached.

OpenCode 1.19 installs an npm package in each of its config folders, and waits for that only if it
has a plugin to load. Offline, npm pauses for 70 seconds between its tries. A `.npmrc` there
shortens the pauses. The install itself still happens, for a person's own tools may need it.

A project's `.opencode` is such a folder too, and nothing is written in a project. For those there
is npm's global file, which it looks for beside the running program: here, OpenCode itself.
"""

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from unstick._install.installer import InstallError
from unstick._install.managed_files import ManagedFiles, remove_if_empty

_MARK = "# Written by `unstick install opencode`"
_OWN_FOLDERS = (".opencode", "opencode-ai")  # of its install script, and of its npm package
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
    for files in _global_files():
        with suppress(InstallError):  # it is another's, or its folder is
            added += files.write(dry_run=dry_run)
    return added


def remove(folders: Iterable[Path]) -> list[Path]:
    removed = []
    for folder in dict.fromkeys(folders):
        if (files := _files(folder)).is_ours():
            files.remove()
            remove_if_empty(folder / "node_modules")
            removed.append(files.entry)
    for files in _global_files():
        with suppress(InstallError):
            if gone := files.remove():
                remove_if_empty(files.entry.parent)
                removed += gone
    return removed


def _global_files() -> list[ManagedFiles]:
    """Only in a folder that is OpenCode's alone. Beside /usr/bin it would be the system's npm's."""
    found = (Path.home() / ".opencode" / "bin" / "opencode", shutil.which("opencode"))
    programs = (Path(each).resolve() for each in found if each and Path(each).is_file())
    prefixes = dict.fromkeys(program.parent.parent for program in programs)
    entries = (prefix / "etc" / "npmrc" for prefix in prefixes if prefix.name in _OWN_FOLDERS)
    return [ManagedFiles({entry: _NPMRC.encode()}, entry, _MARK) for entry in entries]


def _files(folder: Path) -> ManagedFiles:
    # npm reads the `.npmrc` of the nearest folder that has node_modules, which may be the home.
    entry, anchor = folder / ".npmrc", folder / "node_modules" / ".unstick"
    return ManagedFiles({entry: _NPMRC.encode(), anchor: b""}, entry, _MARK)
