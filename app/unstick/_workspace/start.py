"""A run's starting point: its commit, and what was already uncommitted.

Unstick hears of a run only once it has begun. So whatever git's own log or a file's time shows to
have come later is taken for the run's work.
"""

from contextlib import suppress
from pathlib import Path

from pygit2 import GitError, Repository

from unstick._workspace import versions
from unstick._workspace.checkout import head_of, opened
from unstick._workspace.found import Start, Version

MAX_KEPT = 2 * 2**20  # bytes of uncommitted files, held in memory to tell the run's edits apart
_NO_COMMIT = "0" * 40


def start_of(directory: str, at: float) -> Start:
    repository = opened(directory)
    earlier: dict[str, Version | None] = {}
    room = MAX_KEPT
    paths = versions.uncommitted(repository)
    for path in paths:
        version = versions.on_disk(repository, path, room)
        if versions.changed_at(repository, path) <= at:  # asked last, in case it changed meanwhile
            earlier[path] = version
            room -= len(version.content or b"") if version else 0
    return Start(at, _commit_at(repository, at), earlier, overtaken=len(earlier) < len(paths))


def _commit_at(repository: Repository, at: float) -> str | None:
    head = head_of(repository)
    base = str(head.id) if head else None
    with suppress(OSError, GitError):
        if Path(repository.path, "logs", "HEAD").stat().st_mtime <= at:
            return base
        for number, move in enumerate(repository.references["HEAD"].log()):
            # The log counts whole seconds. Its file's own time has placed the newest move.
            if move.committer.time < (at if number else int(at)):
                break
            if str(move.oid_old) != _NO_COMMIT:
                base = str(move.oid_old)
            elif (move.message or "").startswith("commit (initial)"):
                base = None
            else:  # the worktree or clone was made then
                base = str(move.oid_new)
    return base
