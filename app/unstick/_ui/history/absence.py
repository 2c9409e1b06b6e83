"""Tell a person who comes back what was done without them."""

import time
from collections.abc import Callable

from PySide6.QtGui import QCursor

from unstick._core.api.backend import BackendError
from unstick._core.api.report_words import totals_lines
from unstick._ui.context import Context
from unstick._ui.frame.notices import Notice

AWAY_AFTER = 600.0
LOOK_EVERY = 30.0  # asking where the pointer is takes a round trip to the display


class Absence:
    def __init__(
        self,
        context: Context,
        last_seen: float,
        show_report: Callable[[float | None], None],
        engaged: Callable[[], bool],
    ) -> None:
        """While the person is `engaged` in something, the report is offered and not opened."""
        self._context, self._show_report, self._engaged = context, show_report, engaged
        self._away_since: float | None = None  # of an Away that has had no report yet
        self.last_seen = last_seen or time.time()
        self._signs: object = None

    def look_for_person(self, now: float) -> None:
        """A window left in front overnight is active, so it takes a change to show a person."""
        window, supervisor = self._context.window, self._context.view_model.supervisor
        if supervisor and supervisor["away"]:
            self._away_since = supervisor["away"]["since_at"]
        elif self._away_since is not None:
            since, self._away_since, self.last_seen = self._away_since, None, now
            self._open_report(since)
        if now - self.last_seen < LOOK_EVERY:
            return
        signs = window.isActiveWindow() and (QCursor.pos(), window.focusWidget())
        before, self._signs = self._signs, signs
        if signs == before or not signs:
            return
        since, self.last_seen = self.last_seen, now
        if now - since >= AWAY_AFTER:
            self._context.tasks.start(self._tell(since))

    async def _tell(self, since: float) -> None:
        """After Away the report opens. After a mere break, its totals are offered."""
        backend = self._context.backend
        try:
            marks = await backend.history(search="back", since=since)
            if self._away_since is not None or any(mark["action"] == "back" for mark in marks):
                self._open_report(self._away_since)
                return
            totals = (await backend.report(since))["totals"]
        except BackendError as error:
            self._offer(f"What happened while you were away could not be read: {error}", since)
            return
        ended = totals["runs"] - totals["outcomes"].get("running", 0)
        if ended or any(totals["decided"].values()):
            told = ". ".join(line.rstrip(".") for line in totals_lines(totals))
            self._offer(f"Since you were last here: {told}.", since)

    def _open_report(self, since: float | None) -> None:
        if self._engaged():
            self._offer("The report of your time away is ready.", since)
        else:
            self._show(since)

    def _offer(self, text: str, since: float | None) -> None:
        self._context.notices.post(Notice("away", text, None, "Report", lambda: self._show(since)))

    def _show(self, since: float | None) -> None:
        self._context.notices.withdraw("away")
        self._show_report(since)
