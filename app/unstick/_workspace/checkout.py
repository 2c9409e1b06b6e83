"""Which repository, worktree and branch a directory belongs to."""

import os
from contextlib import suppress
from pathlib import Path

from pygit2 import Commit, Repository, discover_repository
from pygit2.enums import RepositoryOpenFlag

from unstick._core.text import storable
from unstick._workspace.found import Checkout, UnreadableError

SHORT_ID = 7


def opened(directory: str) -> Repository:
    if not (found := discover_repository(directory, True)):
        raise UnreadableError("it is not in a git repository")
    repository = Repository(found, RepositoryOpenFlag.NO_SEARCH)
    # `core.worktree` can name any folder, whose files are none of this session's business.
    top = repository.workdir and Path(repository.workdir).resolve()
    if not top or not Path(directory).resolve().is_relative_to(top):
        raise UnreadableError("it is not in the repository's working tree")
    return repository


def locate(directory: str) -> Checkout:
    repository = opened(directory)
    own, top = Path(repository.path).resolve(), Path(repository.workdir).resolve()
    root = _main_checkout(own, top)
    return Checkout(
        {
            "name": storable(root.name.removesuffix(".git") or str(root)),
            "root": storable(str(root)),
            "branch": storable(_branch(repository)),
            "checkout": storable(_as_the_session_names_it(top, directory)),
        },
        str(own / "HEAD"),
    )


def head_of(repository: Repository) -> Commit | None:
    return None if repository.head_is_unborn else repository.head.peel(Commit)


def _main_checkout(own: Path, top: Path) -> Path:
    """Rules go by this, so a worktree counts only if its repository lists it.

    Anyone who can write in a folder can put a `.git` file there that points at any repository.
    """
    with suppress(OSError, ValueError):
        shared, listed = ((own / _line(own / name)).resolve() for name in ("commondir", "gitdir"))
        if own.parent == shared / "worktrees" and listed.parent == top:
            return shared.parent if shared.name in (".git", ".bare") else shared
    return top


def _branch(repository: Repository) -> str:
    target = repository.references["HEAD"].target
    if isinstance(target, str):
        return target.removeprefix("refs/heads/")
    for folder in ("rebase-merge", "rebase-apply"):  # a rebase detaches HEAD until it is over
        with suppress(OSError):
            name = _line(Path(repository.path, folder, "head-name"))
            if name.startswith("refs/heads/"):
                return name.removeprefix("refs/heads/")
    return str(target)[:SHORT_ID]


def _as_the_session_names_it(top: Path, directory: str) -> str:
    """/home/me/shop may well be /var/home/me/shop, and an ask's paths use the first."""
    named = Path(directory)
    return str(next((each for each in (named, *named.parents) if each.resolve() == top), top))


def _line(path: Path) -> str:
    if not path.is_file():
        raise FileNotFoundError(path)
    with path.open("rb") as file:
        return os.fsdecode(file.readline(4096)).rstrip("\r\n")
