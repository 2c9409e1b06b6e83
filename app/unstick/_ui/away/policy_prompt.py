"""A confirmation that lists the waiting asks which a policy is about to answer."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget

from unstick._core.api import ask_text, away_plan
from unstick._core.api.backend import Backend, BackendError
from unstick._core.api.rows import AskRow, Snapshot
from unstick._core.text import one_line
from unstick._ui import wording
from unstick._ui.refresher import Refresher
from unstick._ui.tasks import Tasks
from unstick._ui.widgets.confirm_dialog import Prompt
from unstick._ui.widgets.table import Column, Line, Table

WIDTH = 640
LOOK_MS = 800  # a double click must not confirm what its first half brought to light
_COLUMNS = (Column("Ask", 0), Column("From", 26))


class PolicyPrompt(Prompt):
    """The list stays current, and an ask that joins it takes a second confirmation."""

    def __init__(
        self, parent: QWidget, heading: str, verb: str, backend: Backend, snapshot: Snapshot
    ) -> None:
        super().__init__(parent, heading, verb)
        self.snapshot, self._backend = snapshot, backend
        self._tasks = Tasks(self)
        self.looking = QTimer(self, singleShot=True, interval=LOOK_MS)

    def policies(self) -> away_plan.Policies:
        """Those that would come into force."""
        raise NotImplementedError

    def list_asks(self) -> None:
        """Call it last, once the other parts are added."""
        self._count = self.say("", "title")
        self.table = self.add(Table("Waiting asks that it would answer", _COLUMNS), 1)
        self.table.ensurePolished()  # or its rows keep the height that they had without the style
        self.table.setMinimumHeight(self.fontMetrics().height() * 5)
        self.table.setMaximumHeight(self.fontMetrics().height() * 10)
        self._warning = self.say("", "warning")
        self._warning.hide()
        self._confirming = self._terms()
        self.show_snapshot()
        timer = QTimer(self, interval=700)
        self._refresher = Refresher(self, self._poll)
        timer.timeout.connect(self._refresher.request)
        timer.start()

    def show_snapshot(self) -> None:
        policies = self.policies()
        asks = away_plan.decided_by(policies, self.snapshot["asks"])
        some = f"{away_plan.fates_of(policies, asks)}:"
        self._count.setText(some if asks else "No ask that is waiting now is affected.")
        self.table.show_lines([_line(ask) for ask in asks], "")
        self.table.setVisible(bool(asks))
        self._make_room()

    def accept(self) -> None:
        if not self.looking.isActive():
            self._tasks.start(self._accept_if_nothing_is_new())

    async def _accept_if_nothing_is_new(self) -> None:
        confirmed = self._confirming
        if not await self._read() or not self.isVisible():
            return
        self._confirming = self._terms()
        if self._confirming <= confirmed:
            super().accept()
        else:
            self.looking.start()
            self._warn("This now covers more than it did. Look again, then confirm.")

    def _terms(self) -> set[tuple[str, str]]:
        policies = self.policies()
        asks = away_plan.decided_by(policies, self.snapshot["asks"])
        terms = {(host or "", policy) for host, (policy, _) in policies.items()}
        return terms | {(ask["id"], ask["digest"]) for ask in asks}

    async def _poll(self) -> None:
        await self._read()

    async def _read(self) -> bool:
        try:
            self.snapshot = await self._backend.snapshot()
        except BackendError as error:
            self._warn(f"The waiting asks could not be listed: {error}")
            return False
        self.show_snapshot()
        return True

    def _warn(self, text: str) -> None:
        self._warning.setText(text)
        self._warning.show()
        self._make_room()

    def _make_room(self) -> None:
        if self.isVisible():
            self.resize(self.width(), max(self.height(), self.heightForWidth(self.width())))


class PolicyChange(PolicyPrompt):
    def __init__(self, parent: QWidget, backend: Backend, snapshot: Snapshot, policy: str) -> None:
        heading = f"Change the policy to “{wording.POLICIES[policy]}”?"
        super().__init__(parent, heading, "Change it", backend, snapshot)
        self._policy = policy
        self.say(f"A permission request that no rule decides is {away_plan.FATES[policy]}.")
        self.list_asks()

    def policies(self) -> away_plan.Policies:
        return {None: (self._policy, away_plan.FATES[self._policy])}


def _line(ask: AskRow) -> Line:
    whose = wording.origin(ask, ask["ancestry"][-1:])
    what = one_line(ask["command"], 400) or ask_text.gist(ask, 400)
    return Line(ask["id"], (what, whose), f"{whose}\n{ask['command'] or what}")
