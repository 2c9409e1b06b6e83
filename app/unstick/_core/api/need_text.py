"""A session that needs a person, in words: its heading, what is the matter, and what it said."""

import re
from typing import NamedTuple

from unstick._core.api import cause_words
from unstick._core.api.figures import budget_words, counted, dollars, roughly, sentence
from unstick._core.api.rows import BudgetRow, DeadlineRow, LimitName, NeedName, SessionRow
from unstick._core.last_words import WARNING
from unstick._core.text import clip, one_line, span, visible

NAMES: dict[NeedName, str] = {
    "ask": "ask",
    "deadline": "running out",
    "budget": "near its budget",
    "stalled": "stalled",
    "looping": "looping",
    "failed": "failed",
    "your_turn": "your turn",
}
_LIMITED: dict[LimitName, str] = {
    "step": "This step",
    "subagent": "This subagent",
    "turn": "This turn",
    "call": "This call",
    "wait": "This wait",
}
_BY_CAUSE: tuple[NeedName, ...] = ("stalled", "looping", "failed")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[A-Z])|\n")
_MARKS = re.compile(r"^#{2,6} +|(?<![^\s(])\*\*(\w[^*]*)\*\*(?!\w)")
# The row holds only the ends of a long message. What a cut leaves of a secret cannot be recognised.
_CUT_END = re.compile(r"(?<!\S)\S*…$")
_CUT_START = re.compile(r"^…\S*\s+\S+\s+(?=\S)")


def heading(row: SessionRow, need: NeedName) -> str:
    """It holds no text of the agent's."""
    if need in _BY_CAUSE and row["cause"]:
        return cause_words.heading(row["cause"])
    if need == "your_turn" and "question" in row["marks"]:
        return "Asks you"
    return sentence(NAMES[need])


def reason(row: SessionRow, now: float) -> str:
    """The row's reason, with times that do not change each second."""
    cause = row["cause"]
    if cause and (cause["kind"], row["state"]) != ("model", "working"):
        return cause_words.reason(cause, now, roughly, keys=False)
    return one_line(row["reason"], 400)


def matter(row: SessionRow, need: NeedName, now: float) -> list[str]:
    """What is the matter, in Unstick's words. The first line can stand alone."""
    if need == "your_turn":
        return ["A timeout ended one of its calls."] if "timed_out" in row["marks"] else []
    if need == "budget" and row["budgets"]:
        budget = row["budgets"][0]
        then = "The run is stopped at the limit." if budget["enforced"] else "It is not enforced."
        return [f"{budget_use(budget)}. {then}"]
    lines = [sentence(reason(row, now))]
    if need == "deadline" and (deadline := row["deadline"]):
        lines.append(limit_words(deadline))
    if (cause := row["cause"]) and cause["kind"] == "frozen":
        kill = f"`kill -9 {cause['pid']}`" + (f" on {row['host']}" if row["host"] else "")
        lines.append(f"If it does not recover, run {kill} and resume the session.")
    if (resets_at := row["resets_at"] or 0) > now:
        lines.append(f"The usage limit resets in {roughly(resets_at - now)}.")
    elif row["retry_at"] and not row["cause"]:
        lines.append(f"It is tried again in {span(max(0, round(row['retry_at'] - now)))}.")
    return lines


def changed(row: SessionRow) -> str:
    """What its run left in its repository; empty if nothing, or if that is not known."""
    if not (counts := row["changed"]) or not counts["files"]:
        return ""
    lines = f"+{counts['added']:,} \N{MINUS SIGN}{counts['removed']:,}"
    return f"{counted(counts['files'], 'file')}, {lines}"


def limit_words(deadline: DeadlineRow) -> str:
    subject, time = _LIMITED[deadline["limit"]], span(round(deadline["total_s"]) or 1)
    if deadline["renews"]:
        return f"{subject} may go {time} without progress."
    return f"{subject} may take {time} in all."


def budget_use(budget: BudgetRow) -> str:
    name, used, limit = budget["name"], budget["used"], budget["limit"]
    if not budget["kept"]:
        return sentence(one_line(budget["description"]))
    if name != "cost":
        return f"{used:,.0f} of {budget_words({name: limit})}"
    words = f"{dollars(used, estimated=budget['basis'] != 'reported')} of {dollars(limit)}"
    if budget["basis"] == "fallback":
        return f"{words}, at a fallback price, since its model's is not known"
    return words


class Excerpt(NamedTuple):
    text: str  # a line of only an ellipsis stands for lines that are left out
    left_out: str  # how much, in words; empty if it is whole


def said(row: SessionRow, need: NeedName) -> Excerpt:
    """What an entry quotes of the agent's last message."""
    if need == "your_turn":
        return answer(row)
    return answer(row, lines=1) if need in ("failed", "looping") else Excerpt("", "")


def answer(row: SessionRow, lines: int = 6, width: int = 200) -> Excerpt:
    """Of its last message: the question, the first line, any warning, and as much of the end as
    there is room for, in their own order.
    """
    start, end = (
        _lines(_CUT_END.sub("…", row["first_words"])),
        _lines(_CUT_START.sub("…", row["last_words"])),
    )
    headless = bool(start) or row["last_words"].startswith("…")
    middle = _lines(_CUT_END.sub("…", row["warning"]))
    known, cuts = [*start, *middle, *end], {len(start), len(start) + len(middle)} if start else ()
    if not known:
        return Excerpt("", "")
    question = "".join(_lines(row["question"])[-1:])
    asking = [n for n, line in enumerate(known) if question and question.strip("*") in line]
    warning = [n for n, line in enumerate(known) if WARNING.match(line)]
    first = [0] if lines > 1 and (start or not headless) else []
    wanted = [*asking[-1:], *warning[:2], *first, *reversed(range(len(start), len(known)))]
    kept = sorted(list(dict.fromkeys(wanted))[:lines])
    shown = []
    for before, number in zip([-1, *kept], kept, strict=False):
        if number > before + 1 or any(before < cut <= number for cut in cuts):
            shown.append("…")
        line = known[number]
        if len(line) > width and number in asking:
            line = f"…{question}"
        elif len(line) > width and number == len(known) - 1 and number not in warning:
            line = f"{line[: width // 2]} … {line[-width // 2 :]}"
        shown.append(visible(clip(line, width + 3)))
    if kept[-1] < len(known) - 1:
        shown.append("…")
    if not headless and shown == list(map(visible, known)):
        return Excerpt("\n".join(shown), "")
    total = row["answer_lines"] or (0 if headless else len(known))
    more = total - len(kept)
    return Excerpt("\n".join(shown), counted(more, "more line") if more > 0 else "more text")


def last_sentence(text: str, limit: int = 200) -> str:
    last = _SENTENCE_END.split(_CUT_START.sub("…", text.strip()))[-1]
    return visible(last if len(last) <= limit else "…" + last[1 - limit :])


def _lines(text: str) -> list[str]:
    """Without the marks of headings and bold text, which in a plain label are only noise."""
    return [_MARKS.sub(r"\1", line).rstrip() for line in text.split("\n") if line.strip()]
