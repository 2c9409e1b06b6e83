"""Rules made from an ask, and words for what else they would cover."""

from collections.abc import Iterator, Sequence

from unstick._core.approval.allowances import is_blanket, is_literal
from unstick._core.approval.rulebook import consult, subjects_of
from unstick._core.approval.subjects import Call
from unstick._core.model.asks import AskKind
from unstick._core.model.config import Policy, Rule
from unstick._core.text import one_line

_SHOWN = 4
# What a `*` is filled with, to show how far it goes.
_EXAMPLES = {
    AskKind.SHELL: "-rf ../other x",
    AskKind.EDIT: "any/folder/x",
    AskKind.READ: "any/folder/x",
}


def permission_for(call: Call) -> str:
    """The name under which a rule covers such calls from every agent."""
    if call.kind is AskKind.SHELL:
        return "bash"
    if call.kind is AskKind.TOOL or call.is_search:
        return call.permission.replace("*", "?")
    return call.kind.value


def patterns_for(call: Call) -> list[str]:
    """The texts that rules must match for the call to be allowed."""
    if call.kind is AskKind.PLAN:
        return ["*"]
    if call.is_search:
        return list(call.patterns) or ["*"]
    subjects = subjects_of(call)
    if subjects.not_understood:
        return [subjects.each[0].text]
    needed = (each for each in subjects.each if each.needs_rule)
    return [each.command.source if each.command else each.text or "*" for each in needed]


def has_no_text(call: Call) -> bool:
    """Rules cannot tell such calls apart, so a rule for one is a rule for all."""
    return call.kind is not AskKind.SHELL and patterns_for(call) == ["*"]


def reach(call: Call, rules: Sequence[Rule]) -> list[str]:
    """What the rules would cover besides the call, and whether they would fail to cover it."""
    if not rules:
        return []
    allows = rules[0].action is Policy.ALLOW
    lines = list(dict.fromkeys(_besides(call, rules, "allows" if allows else "rejects")))
    if len(lines) > _SHOWN:
        lines[_SHOWN:] = [f"And {len(lines) - _SHOWN} more like these."]
    ruling = consult(call, rules).ruling
    if ruling.rule is None:
        lines.append(f"It would not decide this ask: {ruling.why_none}.")
    return lines


def _besides(call: Call, rules: Sequence[Rule], verb: str) -> Iterator[str]:
    wide = [rule for rule in rules if not is_literal(rule)]
    for rule in wide:
        if is_blanket(rule):
            yield f"It {verb} every {one_line(rule.permission, 60)} ask, whatever it does."
        else:
            filling = _EXAMPLES.get(call.kind, "anything")
            example = rule.pattern.replace("?", "x").replace("*", filling)
            if call.kind is AskKind.SHELL and (rule.directory or rule.repository):
                example = example.replace("../other", "src")
            yield f"It also {verb}, for example: {one_line(example, 120)}"
    if wide:
        return
    if call.kind is AskKind.SHELL:
        joined = ", alone or joined to other allowed commands" if verb == "allows" else ""
        yield f"It {verb} only {'these commands' if rules[1:] else 'this command'}{joined}."
    elif call.kind is AskKind.EDIT:
        yield f"It {verb} any change to {'these files' if rules[1:] else 'this file'}."
    elif call.is_search:
        yield f"It {verb} this search in any file."
    else:
        yield f"It {verb} only asks with exactly this text."
