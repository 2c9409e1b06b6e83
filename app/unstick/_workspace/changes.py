"""What has changed in a checkout since a run began."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from pygit2 import Commit, Object, Repository, Tree
from pygit2.enums import FileMode, SortMode

from unstick._core.api.changes import MAX_COMMITS, MAX_FILES, Changes, CommitRow, no_changes
from unstick._core.model.size_caps import MAX_LABEL
from unstick._core.text import clip, storable
from unstick._workspace import versions
from unstick._workspace.checkout import SHORT_ID, head_of, locate, opened
from unstick._workspace.found import Start, Version
from unstick._workspace.patches import Change, with_renames, write_out

_MAX_HELD = 64 * 2**20  # bytes of changed files that are read for one answer
_UNDER_WAY = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


def changes_since(directory: str, start: Start) -> Changes:
    repository, found = opened(directory), no_changes()
    found["repo"] = repo = locate(directory).repo
    found["branch"], found["base"] = repo["branch"], start.base
    head = head_of(repository)
    base = repository[start.base].peel(Commit) if start.base else None
    new = list(islice(_commits_between(repository, base, head), MAX_COMMITS + 1))
    own = [each for each in reversed(new[:MAX_COMMITS]) if each.commit_time >= int(start.at)]
    found["commits"] = [_commit_row(each) for each in own]
    found["notes"] += _about_history(repository, base, head)
    if len(own) < len(new[:MAX_COMMITS]):
        found["notes"].append("Older commits that came with a pull or a switch are left out.")
        before = _first_versions(own)
    else:
        before = dict(_differences(base, head))

    changes = list(islice(_changed(repository, start, head, before, found), MAX_FILES + 1))
    write_out(repository, with_renames(repository, changes[:MAX_FILES]), found)
    del found["earlier"][MAX_FILES:]
    if not versions.lists_new_files(repository):
        found["notes"].append(
            "New files are left out until added: status.showUntrackedFiles is off."
        )
    if found["truncated"] or len(changes) > MAX_FILES or len(new) > MAX_COMMITS:
        found["truncated"] = True
        found["notes"].append("There is too much to show whole. Use git for the rest.")
    return found


def _changed(
    repository: Repository,
    start: Start,
    head: Commit | None,
    committed: dict[str, Version | None],
    found: Changes,
) -> Iterator[Change]:
    """`committed` has each file of the run's commits, as it was before them."""
    dirty, room, mixed = set(versions.uncommitted(repository)), _MAX_HELD, 0
    for path in sorted({*committed, *dirty, *start.uncommitted}):
        at_head = versions.in_commit(head, path)
        if path in dirty and start.uncommitted.get(path) and _is_untouched(repository, path, start):
            found["earlier"].append(storable(path))
            continue
        before = committed.get(path, at_head)
        after = (
            versions.on_disk(repository, path, min(room, versions.MAX_FILE))
            if path in dirty
            else at_head
        )
        if path in start.uncommitted:
            earlier = start.uncommitted[path]
            if not _same(earlier, after):
                if versions.content_of(repository, earlier) is not None:
                    before = earlier
                else:
                    mixed += 1
                    before = earlier if _same(before, after) else before
            elif path in dirty or path not in committed:
                found["earlier"].append(storable(path))
                continue
            else:  # the run committed it, so it is the run's doing too
                mixed += 1
        if _same(before, after):
            continue
        room -= len(after.content or b"") if after else 0
        yield Change(path, before, after, committed=path in committed and path not in dirty)
    if mixed:
        files = "One file includes" if mixed == 1 else f"{mixed} files include"
        found["notes"].append(f"{files} changes that were uncommitted before the run began.")


def _is_untouched(repository: Repository, path: str, start: Start) -> bool:
    """Its time tells, so that a pile of old files is not read at the end of every run."""
    file = Path(repository.workdir, path)
    return file.is_file() and versions.changed_at(repository, path) <= start.at


def _same(one: Version | None, other: Version | None) -> bool:
    return (one and (one.id, one.mode)) == (other and (other.id, other.mode))


def _commits_between(
    repository: Repository, base: Commit | None, head: Commit | None
) -> Iterator[Commit]:
    """Newest first."""
    if head and (not base or base.id != head.id):
        walker = repository.walk(head.id, SortMode.TOPOLOGICAL | SortMode.TIME)
        if base:
            walker.hide(base.id)
        yield from walker


def _differences(old: Commit | None, new: Commit | None) -> Iterator[tuple[str, Version | None]]:
    """Each path that differs, with its version in `old`. Equal folders are not entered."""
    waiting = [("", old.tree if old else None, new.tree if new else None)]
    while waiting:
        folder, *trees = waiting.pop()
        before, after = ({each.name: each for each in tree or ()} for tree in trees)
        for name in before.keys() | after.keys():
            pair = before.get(name), after.get(name)
            if len({None if each is None else (each.id, each.filemode) for each in pair}) == 1:
                continue
            first, second = (_folder(each) for each in pair)
            if first is not None or second is not None:
                waiting.append((f"{folder}{name}/", first, second))
            if any(each is not None and each.filemode != FileMode.TREE for each in pair):
                yield f"{folder}{name}", versions.in_commit(old, f"{folder}{name}")


def _folder(entry: Object | None) -> Tree | None:
    return entry if isinstance(entry, Tree) else None


def _first_versions(commits: list[Commit]) -> dict[str, Version | None]:
    found: dict[str, Version | None] = {}
    for commit in reversed(commits):
        if len(commit.parents) < 2:  # what a merge brings is other people's work
            found |= _differences(next(iter(commit.parents), None), commit)
    return found


def _about_history(
    repository: Repository, base: Commit | None, head: Commit | None
) -> Iterator[str]:
    for name, action in _UNDER_WAY.items():
        if Path(repository.path, name).exists():
            yield f"A {action} is under way, so files may be half done or hold conflict markers."
            return
    if head is None:
        yield "The branch has no commit yet."
    elif base and base.id != head.id and not repository.descendant_of(head.id, base.id):
        began = str(base.id)[:SHORT_ID]
        yield f"The run began on {began}, which a switch, reset, amend or rebase has left behind."


def _commit_row(commit: Commit) -> CommitRow:
    subject, author = commit.raw_message.partition(b"\n")[0], commit.author.raw_name
    return {
        "id": str(commit.id),
        "subject": clip(subject.decode(errors="replace"), MAX_LABEL),
        "author": clip(author.decode(errors="replace"), MAX_LABEL),
        "at": commit.commit_time,
    }
