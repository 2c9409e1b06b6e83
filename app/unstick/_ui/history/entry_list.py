"""Journal entries in a table, each of which leads to its session."""

from collections.abc import Container, Sequence

from PySide6.QtGui import QResizeEvent

from unstick._core.api.rows import Entry
from unstick._ui.history import entries
from unstick._ui.history.listing import Chosen, Listing, PastAsk
from unstick._ui.widgets.table import Table

_COLUMNS = entries.columns(with_session=True)
_SESSION = [column.title for column in _COLUMNS].index("Session")
_ROOMY = 125  # characters; in less, the session's title gives its place to the detail


class EntryList(Listing[Table]):
    def __init__(self, name: str, sessions: Container[str], *, offer_rules: bool = False) -> None:
        super().__init__(Table(name, _COLUMNS), sessions)
        self._offer_rules = offer_rules
        self._entries: dict[int | str, Entry] = {}

    def show_entries(self, found: Sequence[Entry], placeholder: str) -> None:
        self._entries = {entry["id"]: entry for entry in found}
        self.table.show_lines(entries.lines(found, with_session=True), placeholder)
        self.show_chosen()

    def chosen(self) -> Chosen | None:
        line = self.table.current_line()
        if line is None or not (entry := self._entries.get(line.key)):
            return None
        ask = PastAsk(
            entry["permission"],
            entry["directory"],
            entry["command"],
            tuple(entry["patterns"]),
            entry["host"],
        )
        rejected = entry["reply"] == "reject" and ask.permission not in ("", "question")
        return Chosen(
            line.whole, entry["session_id"], ask if rejected and self._offer_rules else None
        )

    def resizeEvent(self, event: QResizeEvent) -> None:
        narrow = self.width() < _ROOMY * self.fontMetrics().horizontalAdvance("0")
        self.table.setColumnHidden(_SESSION, narrow)
