"""What a run changed in its repository, as plain JSON. These keys are public."""

from typing import Literal, TypedDict

from unstick._core.api.rows import RepoRow

MAX_DIFF = 8_000_000  # characters in all; files beyond it are listed with no diff
MAX_FILES = 5_000
MAX_COMMITS = 500

FileStatus = Literal["added", "modified", "deleted", "renamed"]


class CommitRow(TypedDict):
    id: str
    subject: str
    author: str
    at: float


class FileRow(TypedDict):
    path: str  # from the top of the checkout
    old_path: str | None  # if it was renamed
    status: FileStatus
    added: int
    removed: int
    binary: bool  # or too large to compare: its lines are not counted
    committed: bool  # the change is wholly in the run's commits
    diff_start: int  # its slice of `diff`; empty if that was left out
    diff_end: int


class Changes(TypedDict):
    session_id: str
    repo: RepoRow | None
    branch: str
    base: str | None  # the commit that the run began on
    commits: list[CommitRow]  # oldest first
    files: list[FileRow]
    diff: str  # unified
    added: int
    removed: int
    truncated: bool  # a limit cut the files, the commits or the diff
    earlier: list[str]  # already uncommitted when the run began, and left alone by it
    start_seen: bool
    shared_with: list[str]  # the titles of sessions that worked in this checkout meanwhile
    notes: list[str]  # sentences to read first: why this is empty, or may not be the run's alone


def no_changes(session: str = "", *notes: str) -> Changes:
    return {
        "session_id": session,
        "repo": None,
        "branch": "",
        "base": None,
        "commits": [],
        "files": [],
        "diff": "",
        "added": 0,
        "removed": 0,
        "truncated": False,
        "earlier": [],
        "start_seen": False,
        "shared_with": [],
        "notes": list(notes),
    }
