"""Where a rule holds: everywhere, in a directory, or in a repository with its worktrees."""

from unstick._core.approval.subjects import Call, Place, all_inside
from unstick._core.approval.wildcards import matches
from unstick._core.model.config import Policy, Rule


def where(rule: Rule) -> str:
    """In words; empty for everywhere."""
    if rule.repository is not None:
        return f"{rule.repository} and its worktrees"
    return rule.directory or ""


def holds_for_session(rule: Rule, call: Call) -> bool:
    if rule.repository is not None:
        return call.repo is not None and matches(rule.repository, call.repo["root"])
    return rule.directory is None or matches(rule.directory, call.project)


def contains(rule: Rule, call: Call, place: Place) -> bool:
    """Of a repository's worktrees, only the session's own is known."""
    if not (path := place.path):
        return False
    if rule.repository is not None and call.repo and holds_for_session(rule, call):
        if all_inside([path], call.repo["checkout"]):
            return True
        if rule.action is Policy.ALLOW:  # one worktree's agent has no business in another
            return False
    folder = rule.repository or rule.directory or "*"
    return matches(folder, path) or matches(f"{folder.rstrip('/')}/*", path)
