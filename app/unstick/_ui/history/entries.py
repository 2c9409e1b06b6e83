"""Journal entries as lines of a table, newest first."""

from collections.abc import Sequence
from datetime import datetime

from unstick._core.api import figures, report_words
from unstick._core.api.figures import joined
from unstick._core.api.rows import Entry
from unstick._core.text import one_line, visible
from unstick._ui.widgets.table import Column, Line

_WHEN, _WHAT = Column("When", 14), Column("What", 12)
_WHOSE = (Column("Project", 9), Column("Agent", 10), Column("Session", 13))
_REST = (Column("By", 8), Column("Outcome", 8), Column("Detail", 0))


def columns(*, with_session: bool) -> tuple[Column, ...]:
    return (_WHEN, _WHAT, *(_WHOSE if with_session else ()), *_REST)


def lines(entries: Sequence[Entry], *, with_session: bool) -> list[Line]:
    return [_line(entry, with_session) for entry in reversed(entries)]


def _line(entry: Entry, with_session: bool) -> Line:
    when = datetime.fromisoformat(entry["time"]).astimezone()
    what, parts = report_words.deed(entry), (report_words.subject(entry), report_words.told(entry))
    said = [part for part in (*parts, entry["result"]) if part]
    project = figures.project(entry["directory"]) if entry["directory"] else ""
    project = joined(entry["host"] or "", project)
    cells = (
        f"{when:%b %d  %H:%M:%S}",
        what,
        *([project, one_line(entry["runtime"]), one_line(entry["title"])] if with_session else []),
        entry["actor"],
        entry["outcome"],
        one_line(" — ".join(said)),
    )
    head = f"{when:%Y-%m-%d %H:%M:%S}  {what}, by {entry['actor']}: {entry['outcome']}"
    session = f"{entry['title']} ({entry['session_id']})" if entry["session_id"] else ""
    whose = joined(session, entry["runtime"], entry["directory"])
    whole = visible("\n".join(filter(None, (head, whose, *said))))
    troubled = entry["outcome"] in ("failed", "unknown")
    return Line(entry["id"], cells, whole, len(cells) - 2 if troubled else None)
