"""An ask in a few words. They go by its kind; a runtime that knows better sets `Ask.title`."""

from unstick._core.model.asks import Ask, AskKind
from unstick._core.text import one_line

_VERBS = {AskKind.EDIT: "edit", AskKind.READ: "read"}


def title(ask: Ask) -> str:
    if ask.title:
        return one_line(ask.title, 120)
    if count := len(ask.questions):
        return "Answer a question" if count == 1 else f"Answer {count} questions"
    if ask.kind is AskKind.SHELL:
        return "Run a command"
    if ask.kind is AskKind.PLAN:
        return "Approve a plan"
    if ask.kind is AskKind.DIALOG and not ask.permission:
        return "Waiting in its terminal"
    if ask.kind in _VERBS and (files := ask.patterns or ask.paths):
        what = one_line(files[0], 80) if len(files) == 1 else f"{len(files)} files"
        return f"{_VERBS[ask.kind].capitalize()} {what}"
    return f"Use {_tool(ask)}"


def wants(ask: Ask) -> str:
    """Completes "it …", as its session's reason."""
    what = one_line(", ".join(ask.patterns[:3]), 120)
    if ask.questions:
        return f"asks: {one_line(ask.questions[0].text, 120)}"
    if ask.kind is AskKind.PLAN:
        return "wants its plan approved"
    if ask.title:
        is_whole = ask.title.endswith("?") or what in ask.title or what == "*"
        return f"asks: {one_line(ask.title, 120)}" + ("" if is_whole else f" ({what})")
    if ask.command:
        return f"wants to run `{one_line(ask.command, 120)}`"
    if ask.kind is AskKind.DIALOG and not ask.permission:
        return f"waits for you in its terminal: {one_line(ask.detail, 120)}".removesuffix(": ")
    verb = f"to {_VERBS[ask.kind]}" if ask.kind in _VERBS else f"permission for {_tool(ask)}"
    return f"wants {verb} {what}".strip()


def _tool(ask: Ask) -> str:
    return one_line(ask.permission, 60) or "a tool"
