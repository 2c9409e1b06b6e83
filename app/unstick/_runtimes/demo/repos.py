"""The repositories that the simulated agents pretend to work in."""

from collections.abc import Iterable
from pathlib import PurePosixPath

from unstick._core.api.changes import Changes, no_changes
from unstick._core.api.conversation import Message
from unstick._core.api.rows import RepoRow

# A worktree's repository and branch. Any other folder is a main checkout.
_WORKTREES = {
    "shop-api-rounding": ("shop-api", "fix/rounding"),
    "shop-api-tax": ("shop-api", "feat/vat"),
    "storefront-search": ("storefront", "pg-search"),
}


def repo_of(directory: str) -> RepoRow:
    folder = PurePosixPath(directory)
    name, branch = _WORKTREES.get(folder.name, (folder.name, "main"))
    return {
        "name": name,
        "root": str(folder.parent / name),
        "branch": branch,
        "checkout": directory,
    }


def changes_of(session: str, directory: str, messages: Iterable[Message]) -> Changes:
    """What its finished edits add up to."""
    changes, repo = no_changes(session), repo_of(directory)
    changes["repo"], changes["branch"], changes["start_seen"] = repo, repo["branch"], True
    edits = {m["text"]: m["diff"] for m in messages if m.get("diff") and m["status"] == "done"}
    for path, diff in sorted(edits.items()):
        added, removed = (diff.count(f"\n{s}") - diff.count(f"\n{s * 3} ") for s in "+-")
        start = len(changes["diff"])
        changes["diff"] += diff
        changes["added"] += added
        changes["removed"] += removed
        changes["files"].append(
            {
                "path": path,
                "old_path": None,
                "status": "added" if diff.startswith("--- /dev/null") else "modified",
                "added": added,
                "removed": removed,
                "binary": False,
                "committed": False,
                "diff_start": start,
                "diff_end": len(changes["diff"]),
            }
        )
    return changes
