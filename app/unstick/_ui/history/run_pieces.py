"""One run of the report in full: what it was asked, what was kept from it, and what it answered."""

import time
from collections import Counter
from dataclasses import replace

from unstick._core.api import report_words
from unstick._core.api.figures import joined
from unstick._core.api.rows import RunRow
from unstick._core.text import one_line, span
from unstick._ui import wording
from unstick._ui.history.time_axis import ACTIVITIES
from unstick._ui.reading.pieces import Piece, cut, line

GAP = 8


def time_spent(run: RunRow) -> str:
    """What its bar shows, in words."""
    spent: Counter[str] = Counter()
    for stretch in run["stretches"]:
        spent[stretch["activity"]] += round((stretch["end_at"] - stretch["start_at"]) * 1000)
    return ", ".join(
        f"{words} {span(spent[name] / 1000)}"
        for name, words in ACTIVITIES.items()
        if spent[name] >= 1000
    )


def run_pieces(run: RunRow, now: float, *, source: bool) -> list[Piece]:
    began, key = time.strftime("%a %H:%M", time.localtime(run["started_at"])), run["id"]
    look = "warning" if report_words.needs_a_look(run) else "muted"
    title = one_line(run["title"] or run["session_id"], 80)
    figures = joined(report_words.run_figures(run, began, now), time_spent(run))
    pieces = [
        line(key, (f"{title} · ", "strong"), (report_words.ending(run), look), gap=GAP // 2),
        line(f"{key} figures", (figures, "muted")),
    ]
    if prompt := run["prompt"]:
        pieces += cut(Piece(f"{key} prompt", prompt, "plain", label="You", band="prompt", gap=GAP))
    for label, things in (("Denied", run["denied"]), ("Stopped", run["stopped"])):
        if things:
            listed = "\n".join(one_line(each, 2000) for each in things)
            first = Piece(f"{key} {label}", listed, "code", band="ours", gap=GAP)
            pieces += cut(replace(first, label=label))
    if answer := run["answer"] or run["last_words"]:
        first = Piece(f"{key} answer", answer, "markdown", label="Agent", gap=GAP)
        pieces += cut(replace(first, form="code") if source else first)
    where = joined(wording.origin(run), run["directory"], run["session_id"])
    return [*pieces, line(f"{key} where", (one_line(where, 600), "small"), gap=GAP)]
