"""What the rules say of a call, before any policy."""

from collections.abc import Sequence
from typing import NamedTuple

from unstick._core.approval import scopes
from unstick._core.approval.allowances import is_blanket
from unstick._core.approval.matching import Matching, TooMuchWorkError
from unstick._core.approval.shell_subjects import subjects_of_line
from unstick._core.approval.subjects import Call, Subject, Subjects, subjects_of_tool
from unstick._core.approval.wildcards import matches_name
from unstick._core.model.asks import AskKind
from unstick._core.model.config import Policy, Rule
from unstick._core.model.ruling import Ruling
from unstick._core.text import one_line

_PLAN_NAMES = ("plan", "exitplanmode")


class Finding(NamedTuple):
    """The ruling on a call, and the ruling on each of its subjects."""

    ruling: Ruling
    parts: tuple[tuple[str, Ruling], ...] = ()


def subjects_of(call: Call) -> Subjects:
    return subjects_of_line(call) if call.kind is AskKind.SHELL else subjects_of_tool(call)


def describe(rule: Rule) -> str:
    return f'rule {rule.permission} "{one_line(rule.pattern)}"'


def consult(call: Call, rules: Sequence[Rule]) -> Finding:
    """Denied if any subject is denied, and allowed only if all are allowed."""
    if call.kind in (AskKind.QUESTION, AskKind.DIALOG):
        return Finding(Ruling(None, f"no rule answers a {call.kind}", False))
    if call.kind is AskKind.PLAN:
        return Finding(_on_a_plan(call, rules))
    relevant = _relevant(call, rules)
    subjects = subjects_of(call)
    matching = Matching(call, subjects)
    try:
        for rule in relevant:
            if len(matching.rules) == len(subjects.each):
                break
            if rule.action is not Policy.ALLOW or not subjects.not_understood:
                matching.apply(rule)
        restricted = bool(subjects.not_understood) and any(
            rule.action is not Policy.ALLOW and matching.reaches(rule) for rule in relevant
        )
        unchecked = ""
    except TooMuchWorkError:
        restricted, unchecked = True, "it is too large to check against so many rules"
    parts = tuple((each.text, _on_subject(each, matching)) for each in _counted(subjects, matching))
    for action in (Policy.DENY, Policy.PROMPT):
        for _, ruling in parts:
            if ruling.rule and ruling.rule.action is action:
                return Finding(ruling, () if subjects.not_understood else parts)
    if call.reserved:
        return Finding(Ruling(None, call.reserved, False))
    if call.truncated or unchecked:
        return Finding(Ruling(None, unchecked or "it is not wholly known", False))
    blanket = relevant[-1] if relevant and _allows_everything(relevant[-1]) else None
    if subjects.not_understood:
        if blanket and not restricted and call.dialect == "posix":
            return Finding(Ruling(blanket))
        why = f"rules do not understand {subjects.not_understood}"
        return Finding(Ruling(None, why, not restricted))
    if open_parts := [(text, ruling) for text, ruling in parts if ruling.rule is None]:
        text, first = min(open_parts, key=lambda part: part[1].policy_may_allow)
        return Finding(first._replace(why_none=f"{one_line(text, 80)}: {first.why_none}"), parts)
    if call.beyond_text:
        why = "it asks for more than its text, such as to leave the sandbox"
        return Finding(Ruling(blanket, "" if blanket else why), parts)
    return Finding(parts[0][1], parts)


def _relevant(call: Call, rules: Sequence[Rule]) -> list[Rule]:
    """The rules for the call's kind or permission, last first, up to one that allows everything."""
    names = {call.permission} if call.kind is AskKind.TOOL else {call.permission, call.kind}
    wanted = {
        permission
        for permission in {rule.permission for rule in rules}
        if any(matches_name(permission, name) for name in names)
    }
    found = []
    for rule in reversed(rules):
        if rule.permission in wanted:
            found.append(rule)
            if _allows_everything(rule):
                break
    return found


def _allows_everything(rule: Rule) -> bool:
    return rule.action is Policy.ALLOW and is_blanket(rule) and not scopes.where(rule)


def _counted(subjects: Subjects, matching: Matching) -> list[Subject]:
    """All but a `cd` that needs no rule, unless a rule singles it out."""
    return [
        each
        for each in subjects.each
        if each.needs_rule or (each in matching.rules and not is_blanket(matching.rules[each]))
    ]


def _on_subject(subject: Subject, matching: Matching) -> Ruling:
    rule, doubt = matching.rules.get(subject), matching.doubts.get(subject)
    if doubt and (rule is None or rule.action is Policy.ALLOW):
        return Ruling(None, f"once expanded, it could match {describe(doubt)}", False)
    if rule:
        return Ruling(rule)
    if miss := matching.near_misses.get(subject):
        return Ruling(None, f"{describe(miss[0])} {one_line(miss[1], 300)}")
    return Ruling(None, "no rule matches")


def _on_a_plan(call: Call, rules: Sequence[Rule]) -> Ruling:
    """Approving a plan sets off all the work in it, so a rule must be about plans by name."""
    for rule in reversed(rules):
        here = scopes.holds_for_session(rule, call)
        if rule.permission.lower() in _PLAN_NAMES and is_blanket(rule) and here:
            if rule.action is Policy.ALLOW and (call.truncated or call.reserved):
                break
            return Ruling(rule)
    return Ruling(None, 'only a rule with permission = "plan" decides a whole plan', False)
