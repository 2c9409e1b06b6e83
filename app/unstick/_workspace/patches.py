"""Pairs of versions as a list of files and one unified diff."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace

from pygit2 import Patch, Repository

from unstick._core.api.changes import MAX_DIFF, Changes, FileRow, FileStatus
from unstick._core.text import storable
from unstick._workspace.found import Version
from unstick._workspace.versions import content_of

_MOST_COMPARED = 2_500  # pairs of a deleted and an added file, in search of an edited rename


@dataclass(frozen=True, slots=True)
class Change:
    path: str
    before: Version | None
    after: Version | None
    committed: bool
    old_path: str | None = None

    @property
    def status(self) -> FileStatus:
        if self.old_path:
            return "renamed"
        if self.before is None:
            return "added"
        return "modified" if self.after else "deleted"


def with_renames(repository: Repository, changes: list[Change]) -> list[Change]:
    """A deleted file and an added one become one, if at least half of their lines are shared."""
    found = {each.path: each for each in changes}
    for old, new in _alike(repository, changes):
        if old.path in found and not found[new.path].old_path:
            del found[old.path]
            committed = old.committed and new.committed
            found[new.path] = replace(
                new, before=old.before, old_path=old.path, committed=committed
            )
    return list(found.values())


def write_out(repository: Repository, changes: list[Change], into: Changes) -> None:
    """Fill in the files, their diff and its totals."""
    pieces, length = [], 0
    for change in changes:
        row, text = _compared(repository, change)
        if length + len(text) > MAX_DIFF:
            text, into["truncated"] = "", True
        row["diff_start"], row["diff_end"] = length, length + len(text)
        length += len(text)
        pieces.append(text)
        into["files"].append(row)
        into["added"] += row["added"]
        into["removed"] += row["removed"]
    into["diff"] = "".join(pieces)


def _alike(repository: Repository, changes: list[Change]) -> Iterator[tuple[Change, Change]]:
    """Pairs of a deleted and an added file, the most alike first."""
    deleted = [each for each in changes if each.status == "deleted"]
    added = [each for each in changes if each.status == "added"]
    by_content = {each.before.id: each for each in deleted if each.before}
    for new in added:
        if new.after and new.after.content != b"" and new.after.id in by_content:
            yield by_content[new.after.id], new
    if not 0 < len(deleted) * len(added) <= _MOST_COMPARED:
        return
    lines = {
        each.path: set(
            map(hash, (content_of(repository, each.before or each.after) or b"").splitlines())
        )
        for each in (*deleted, *added)
    }

    def shared(pair: tuple[Change, Change]) -> float:
        old, new = (lines[each.path] for each in pair)
        return len(old & new) / max(len(old), len(new), 1)

    pairs = ((old, new) for old in deleted for new in added)
    yield from sorted((pair for pair in pairs if shared(pair) >= 0.5), key=shared, reverse=True)


def _compared(repository: Repository, change: Change) -> tuple[FileRow, str]:
    old, new = content_of(repository, change.before), content_of(repository, change.after)
    source = _quoted(f"a/{change.old_path or change.path}") if change.before else "/dev/null"
    target = _quoted(f"b/{change.path}") if change.after else "/dev/null"
    added = removed = 0
    binary, body = True, f"Files {source} and {target} differ, and were not compared\n"
    if old is not None and new is not None:
        patch = Patch.create_from(old, new)
        _, added, removed = patch.line_stats
        binary, body = b"\0" in old[:8000] + new[:8000], ""
        if hunks := patch.data.partition(b"\n@@")[2]:
            body = f"--- {source}\n+++ {target}\n@@{hunks.decode(errors='replace')}"
        elif old != new:
            binary, body = True, f"Binary files {source} and {target} differ\n"
    row: FileRow = {
        "path": storable(change.path),
        "old_path": change.old_path and storable(change.old_path),
        "status": change.status,
        "added": added,
        "removed": removed,
        "binary": binary,
        "committed": change.committed,
        "diff_start": 0,
        "diff_end": 0,
    }
    return row, "".join(f"{line}\n" for line in _heading(change)) + body


def _heading(change: Change) -> Iterator[str]:
    before, after, old_path = change.before, change.after, change.old_path or change.path
    yield f"diff --git {_quoted(f'a/{old_path}')} {_quoted(f'b/{change.path}')}"
    if before and after and before.mode != after.mode:
        yield from (f"old mode {before.mode:o}", f"new mode {after.mode:o}")
    elif after and not before:
        yield f"new file mode {after.mode:o}"
    elif before and not after:
        yield f"deleted file mode {before.mode:o}"
    if change.old_path:
        yield from (f"rename from {_quoted(old_path)}", f"rename to {_quoted(change.path)}")


def _quoted(path: str) -> str:
    """A name with a line break in it must not pass for lines of the diff."""
    quoted = json.dumps(storable(path), ensure_ascii=False)
    return quoted if "\\" in quoted else storable(path)
