"""What an allow rule must spell out, beyond matching a subject's text."""

from collections.abc import Iterable
from functools import lru_cache

from unstick._core.approval import scopes
from unstick._core.approval.shell_names import changes_the_shell
from unstick._core.approval.shell_syntax import Command, NotUnderstoodError, Redirect, parse
from unstick._core.approval.subjects import Call, Place
from unstick._core.approval.wildcards import has_wildcards, matches
from unstick._core.model.config import Rule


def is_literal(rule: Rule) -> bool:
    return rule.exact or not has_wildcards(rule.pattern)


def is_blanket(rule: Rule) -> bool:
    return rule.pattern == "*" and not rule.exact


def unspelled(rule: Rule, command: Command) -> str:
    """What the command does that the rule's wildcards may not stand for; empty if nothing."""
    if is_literal(rule) or is_blanket(rule):
        return ""
    for redirect in command.files:
        if not any(_spells(mine, redirect) for mine in _redirects_in(rule.pattern)):
            return f"does not spell the redirect {redirect.operator} {redirect.target.source}"
    assignments = "".join(f"{word.source} " for word in command.assignments)
    if not rule.pattern.startswith(assignments):
        return f"does not spell {assignments.strip()}"
    words = command.words
    if changes_the_shell([word.value for word in words], [word.literal for word in words]):
        return f"has a wildcard, and this use of {words[0].value} can change the shell"
    return ""


def outside(rule: Rule, call: Call, places: Iterable[Place]) -> str:
    """A place that is neither where the rule holds nor named by its pattern; empty if none."""
    for place in places:
        if not scopes.contains(rule, call, place) and not _names(rule, place):
            reached = place.word or place.path or "a directory that is known only when it runs"
            return f"holds only in {scopes.where(rule)}, and this reaches {reached}"
    return ""


def _names(rule: Rule, place: Place) -> bool:
    if not place.word or is_blanket(rule):
        return False
    return (is_literal(rule) and place.word in rule.pattern) or any(
        (word == place.word and not has_wildcards(word))
        or (word.startswith("/") and place.path is not None and matches(word, place.path))
        for word in rule.pattern.split()
    )


def _spells(mine: Redirect, theirs: Redirect) -> bool:
    pattern, target = mine.target.source, theirs.target
    if mine.operator != theirs.operator:
        return False
    if not has_wildcards(pattern):
        return pattern == target.source
    return target.literal and ".." not in target.value and matches(pattern, target.source)


@lru_cache(maxsize=4096)
def _redirects_in(pattern: str) -> tuple[Redirect, ...]:
    if "<" not in pattern and ">" not in pattern:
        return ()
    try:
        return tuple(parse(pattern)[0].files)
    except NotUnderstoodError:
        return ()
