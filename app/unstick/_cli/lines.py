"""Rows as lines for a terminal. An agent's text never reaches it with control characters."""

import shlex
import time
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from typing import get_args

from unstick._core.api import ask_text, figures, need_text, remedies
from unstick._core.api import requests as r
from unstick._core.api.awake import awake_words
from unstick._core.api.away_plan import FATES
from unstick._core.api.figures import joined, project
from unstick._core.api.needs_you import Need
from unstick._core.api.rows import (
    AskRow,
    BudgetName,
    DeadlineRow,
    Entry,
    ServerRow,
    SessionRow,
    SupervisorRow,
    UnreachableRow,
)
from unstick._core.secrets import masked
from unstick._core.text import one_line, span, visible

_MOST_QUOTED = 200  # lines of a diff or plan


def supervisor_line(row: SupervisorRow) -> str:
    demo = "Demo: these agents are simulated. " if row["demo"] else ""
    switch = "on" if row["enforce"] else "off"
    away = ""
    if row["away"]:
        until = row["away"]["until_at"]
        away = f" Away until {clock(until) if until else '`unstick back`'}."
        away = f"{away} {awake_words(row['away'])}".rstrip()
    elif hosts := [host["name"] for host in row["hosts"] if host["away"]]:
        away = f" Away is on at {', '.join(hosts)}; `unstick back` ends it."
    asks = f"An ask that no rule decides is {FATES[row['policy']]}."
    return f"{demo}Enforcement is {switch}. {asks}{away}"


def server_line(row: ServerRow) -> str:
    program = f"{row['label']} {row['version']}".strip()
    parts = (row["url"], program, row["health"] + (f": {row['problem']}" if row["problem"] else ""))
    return one_line("  ".join(filter(None, parts)), 800)


def unreachable_line(row: UnreachableRow) -> str:
    return one_line(
        f"{row['label']} (pid {row['pid']}) in {row['directory']}: {row['advice']}", 800
    )


def session_line(row: SessionRow) -> str:
    deadline = f"  [{_deadline(row['deadline'])}]" if row["deadline"] else ""
    title = one_line(row["title"], 60)
    cost = "  ".join(filter(None, ("", figures.cost_of(row), figures.rate_of(row))))
    reason = need_text.reason(row, time.time())
    return one_line(f"{row['id']}  {title}  {row['state']}: {reason}{deadline}  {cost}", 800)


def masked_need_lines(need: Need, now: float) -> list[str]:
    """For output that is likely to be kept or passed on."""
    shown = replace(need, session=masked(need.session), ask=masked(need.ask))
    return need_lines(shown, now, altered=shown.ask != need.ask)


def need_lines(need: Need, now: float, *, altered: bool = False) -> list[str]:
    """One entry of the Needs you list, opening with its kind and ending with its remedies.

    `altered`: secrets were masked in it, so it gives no means to approve it.
    """
    if need.ask:
        whole = all(len(quoted(t)) <= _MOST_QUOTED for t in _texts(need.ask))
        first, *rest = ask_lines(need.ask, altered=altered)
        offered = [] if altered else remedies.for_ask(need.ask, shown_whole=whole)
    else:
        assert need.session
        first, *rest = _session_need_lines(need.session, need, now)
        offered = remedies.for_session(need.session, need.name)
    commands = (f"{each.label}: {command_for(each.request)}" for each in offered)
    return [f"{need_text.NAMES[need.name]} {first}", *rest, *_notes(commands)]


def _session_need_lines(row: SessionRow, need: Need, now: float) -> list[str]:
    since = f"for {span(round(now - need.since))}" if 0 < need.since <= now - 1 else ""
    where = joined(row["runtime_label"], figures.place(row), figures.pane(row["terminal"]), since)
    heading, (words, left_out) = need_text.heading(row, need.name), need_text.said(row, need.name)
    deadline = row["deadline"] and _deadline(row["deadline"])
    more = left_out and f"{left_out}: unstick show {shlex.quote(row['id'])}"
    return [
        one_line(f"{row['id']}  {heading}: {one_line(row['title'], 60)}", 800),
        *_notes([where, *need_text.matter(row, need.name, now), deadline]),
        *quoted(words),
        *_notes([more]),
    ]


def command_for(request: r.Request) -> str:
    """The command line that makes a remedy's request."""
    bound: dict[str, object] = {"turn": getattr(request, "turn", None)}
    match request:
        case r.ReplyToAsk():
            words, bound = ["reply", request.ask, request.reply], {"digest": request.digest}
        case r.AnswerAsk():
            words, bound = ["answer", request.ask, *request.answers[0]], {"digest": request.digest}
        case r.StopCommand():
            words, bound = ["cancel", request.session], {"call": request.call}
        case r.Extend():
            words = ["extend", request.session, span(request.seconds or 0)]
        case r.SendMessage():
            words = ["send", request.session, request.text or "-"]
        case r.RaiseBudget():
            words = ["budget", request.session]
            bound = {name: getattr(request, name) for name in get_args(BudgetName)} | bound
        case r.RetrySession() | r.Cancel() | r.LeaveIt() | r.Dismiss() | r.GoTo():
            words = [r.name_of(request), request.session]
        case _:
            raise ValueError(f"not a remedy: {request}")
    options = [each for key, value in bound.items() if value for each in (f"--{key}", str(value))]
    if isinstance(request, r.StopCommand):
        options.insert(0, "--command")
    if any(word.startswith("-") and word != "-" for word in words):  # an agent's text is no option
        return shlex.join(["unstick", words[0], *options, "--", *words[1:]])
    return shlex.join(["unstick", *words, *options])


def _deadline(row: DeadlineRow) -> str:
    left = round(row["remaining_s"])
    about = "about " if row["estimated"] else ""
    when = f"{about}{span(left)} left" if left >= 0 else f"overdue by {about}{span(-left)}"
    whose = "runtime's timer" if row["owner"] == "runtime" else row["limit"]
    return f"{whose}: {when}{', paused' if row['paused'] else ''}"


def _texts(row: AskRow) -> list[str]:
    questions = [
        one_line(f"{each['text']}  ({' | '.join(o['label'] for o in each['options'])})", 2000)
        for each in row["questions"]
    ]
    return [*ask_text.parts(row).values(), *(each.removesuffix("  ()") for each in questions)]


def ask_lines(row: AskRow, *, altered: bool = False) -> list[str]:
    """All of what would be approved, so that a reply from the terminal is never blind."""
    lines = [one_line(f"{row['id']}  {row['title']}  ({' › '.join(row['ancestry'])})", 800)]
    lines += (f"  ⚠ {fact}" for fact in ask_text.reach(row))
    for shown in map(quoted, _texts(row)):
        lines += shown[:_MOST_QUOTED]
        if more := len(shown[_MOST_QUOTED:]):
            lines.append(f"  and {more} more lines; `unstick status --json` has them all")
    choices = " | ".join(each["label"] for each in row["choices"])
    notes = (
        row["reason"] and f"reason: {row['reason']}",
        not row["reason"]
        and row["last_words"]
        and f"last words: {need_text.last_sentence(row['last_words'])}",
        choices and f"with `once`, --choice takes: {choices}",
        row["always"] and f"always approves {', '.join(row['always'])} {row['always_scope']}",
        row["reserved"],
        row["reject_takes"] and f"reject also rejects {', '.join(row['reject_takes'])}",
        ask_text.standing(row),
        row["off"] and row["off"]["reason"],
        altered and "A secret is masked here. `unstick status` shows all of it.",
        joined(
            row["runtime_label"],
            figures.place(row),
            row["directory"],
            "" if altered else f"digest {row['digest']}",
        ),
    )
    return lines + _notes(notes)


def quoted(text: str) -> list[str]:
    """An agent's text, marked so that none of its lines can pass for one of Unstick's."""
    return [f"  │ {visible(line)}" for line in text.split("\n") if line]


def _notes(notes: Iterable[object]) -> list[str]:
    return [f"  {one_line(note, 2000)}" for note in notes if isinstance(note, str) and note]


def entry_line(entry: Entry) -> str:
    session = (
        f' "{one_line(entry["title"], 60)}" ({entry["session_id"]})' if entry["session_id"] else ""
    )
    if where := joined(
        entry["host"] or "", entry["runtime"], entry["directory"] and project(entry["directory"])
    ):
        session += f" [{where}]"
    result = f" ({entry['result']})" if entry["result"] else ""
    if entry["message"] and entry["message"] not in entry["detail"]:
        result += f'; the model was told "{one_line(entry["message"])}"'
    what = f"{entry['action']}{session} by {entry['actor']}: {one_line(entry['detail'], 400)}"
    return one_line(f"{what} → {entry['outcome']}{result}", 1200)


def stamp(moment: datetime) -> str:
    return moment.astimezone().strftime("%Y-%m-%d %H:%M:%S")


def clock(moment: float) -> str:
    """A time within a week or so: `Sat 07:30`."""
    return datetime.fromtimestamp(moment, UTC).astimezone().strftime("%a %H:%M")
