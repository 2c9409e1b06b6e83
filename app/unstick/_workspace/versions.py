"""A file as a commit holds it, or as it is on disk."""

import os
import stat
from contextlib import suppress
from pathlib import Path

import pygit2
from pygit2 import Commit, Index, Repository
from pygit2.enums import FileMode, FileStatus
from pygit2.ffi import C

from unstick._workspace.found import Version

MAX_FILE = 16 * 2**20  # bytes; a larger file is listed, and not compared
_SKIP_WORKTREE = 1 << 14


def uncommitted(repository: Repository) -> list[str]:
    """The paths that differ from HEAD, staged or not, and the new ones that are not ignored."""
    status = repository.status(untracked_files="all" if lists_new_files(repository) else "no")
    index = repository.index
    return sorted(
        path.rstrip("/")
        for path, flags in status.items()
        if not (flags == FileStatus.WT_DELETED and _is_left_out(index, path))
    )


def lists_new_files(repository: Repository) -> bool:
    """People switch that off where there are too many, as when their home is a repository."""
    return _setting(repository, "status.showUntrackedFiles") not in ("no", "false")


def _is_left_out(index: Index, path: str) -> bool:
    """By a sparse checkout. libgit2 1.9 calls such a file deleted, and pygit2 hides the flag."""
    entry = C.git_index_get_bypath(index._index, os.fsencode(path), 0)
    return bool(entry and entry.flags_extended & _SKIP_WORKTREE)


def _setting(repository: Repository, name: str) -> str:
    return (repository.config[name] or "").lower() if name in repository.config else ""


def in_commit(commit: Commit | None, path: str) -> Version | None:
    if commit is None or path not in commit.tree:
        return None
    entry = commit.tree[path]
    mode = entry.filemode or 0
    return None if mode == FileMode.TREE else Version(str(entry.id), mode)


def on_disk(repository: Repository, path: str, largest: int = MAX_FILE) -> Version | None:
    """No link is followed, and nothing but a regular file of up to `largest` bytes is opened."""
    file = Path(repository.workdir, path)
    try:
        status = file.lstat()
        if file.parent.resolve() != Path(repository.workdir).resolve() / Path(path).parent:
            return None  # its folder has become a link
    except OSError:
        return None
    if stat.S_ISDIR(status.st_mode):
        return _submodule(file)
    executable = status.st_mode & stat.S_IXUSR
    mode = FileMode.BLOB_EXECUTABLE if executable else FileMode.BLOB
    with suppress(OSError):
        if stat.S_ISLNK(status.st_mode):
            return _version(os.fsencode(file.readlink()), FileMode.LINK)
        # A filter such as Git LFS is a program, so what git would store cannot be known.
        filtered = repository.get_attr(os.fsencode(path), "filter")
        if stat.S_ISREG(status.st_mode) and status.st_size <= largest and not filtered:
            return _version(_as_git_would_store(repository, path, file.read_bytes()), mode)
    return Version(f"{status.st_size}-{status.st_mtime_ns}", int(mode))


def content_of(repository: Repository, version: Version | None) -> bytes | None:
    """Empty for no file. None if it is not known, or too large."""
    if version is None:
        return b""
    if version.content is not None:
        return version.content
    if version.mode == FileMode.COMMIT:
        return f"Subproject commit {version.id}\n".encode()
    with suppress(KeyError, ValueError):  # a partial clone lacks some, and nothing is fetched
        if repository.odb.read_header(version.id)[1] <= MAX_FILE:
            return repository[version.id].read_raw()
    return None


def changed_at(repository: Repository, path: str) -> float:
    """When the file last changed or, if it is gone, the folder that it was in."""
    file = Path(repository.workdir, path)
    for each in (file, *file.parents):
        with suppress(OSError):
            return each.lstat().st_ctime  # `mv` and `cp -p` keep the time of modification
    return 0.0


def _version(content: bytes, mode: FileMode) -> Version:
    return Version(str(pygit2.hash(content)), int(mode), content)


def _submodule(folder: Path) -> Version | None:
    with suppress(pygit2.GitError, OSError):
        if (folder / ".git").exists():
            return Version(str(Repository(folder).head.target), int(FileMode.COMMIT))
    return None


def _as_git_would_store(repository: Repository, path: str, content: bytes) -> bytes:
    if b"\r\n" not in content or b"\0" in content:
        return content
    text, eol = (repository.get_attr(os.fsencode(path), name) for name in ("text", "eol"))
    automatic = _setting(repository, "core.autocrlf") in ("true", "input")
    converts = text or eol or (text is None and automatic)
    return content.replace(b"\r\n", b"\n") if converts else content
