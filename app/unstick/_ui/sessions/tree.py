"""The tree view: keeps its items in step with the outline, and turns clicks into actions."""

import bisect
import time
from collections import Counter
from collections.abc import Iterator

from PySide6.QtCore import QEvent, QPoint, QRect, Qt, QTimer, Signal
from PySide6.QtGui import QContextMenuEvent, QHelpEvent, QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QToolTip, QTreeWidget

from unstick._core.api import figures
from unstick._core.api.rows import SessionRow
from unstick._core.text import one_line
from unstick._ui import actions, wording
from unstick._ui.actions import UiAction
from unstick._ui.pointer import Pointer
from unstick._ui.sessions.delegate import RowDelegate
from unstick._ui.sessions.items import DirectoryItem, Item, SessionItem
from unstick._ui.sessions.outline import Directory, Key
from unstick._ui.sessions.row_text import Look, clock_of, explanation, look_of, spend_of
from unstick._ui.view_model import PRESSING, ViewModel, tally
from unstick._ui.widgets import plain_text

SLICE = 0.015  # seconds of adding and removing items before the event loop gets a turn


class SessionTree(QTreeWidget):
    invoked = Signal(
        object, object, QPoint
    )  # an UiAction, the row as shown, and where a menu would go

    def __init__(self, view_model: ViewModel) -> None:
        super().__init__()
        self._view_model = view_model
        self._items: dict[Key, Item] = {}
        self._wanted: dict[Key, Key | None] = {}
        self._settled = True  # the items are as `_wanted` has them
        self._now = time.time()
        self._pressed: tuple[SessionItem, UiAction, SessionRow] | None = None
        self._pointer = Pointer(self.viewport())
        self._delegate = RowDelegate(self, self._dress)
        self._resume = QTimer(self, singleShot=True, interval=1)
        self._resume.timeout.connect(self._arrange)
        self.setObjectName("sessions")
        self.setAccessibleName("Sessions")
        self.setHeaderHidden(True)
        self.setIndentation(0)  # the delegate indents, up to a limit
        self.setMouseTracking(True)
        self.setItemDelegate(self._delegate)
        self.setVerticalScrollMode(QTreeWidget.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.verticalScrollBar().setSingleStep(self._delegate.session_height)
        self.verticalScrollBar().valueChanged.connect(self._redress)
        self.itemExpanded.connect(self._redress_soon)
        self.itemCollapsed.connect(self._redress_soon)

    def show_outline(self, wanted: dict[Key, Key | None], now: float) -> None:
        self._settled = self._settled and (wanted is self._wanted or wanted == self._wanted)
        self._wanted, self._now = wanted, now
        self._arrange()

    def item(self, session: str) -> SessionItem | None:
        found = self._items.get(session)
        return found if isinstance(found, SessionItem) else None

    def selected(self) -> str | None:
        chosen = self.selectedItems()
        return chosen[0].row["id"] if chosen and isinstance(chosen[0], SessionItem) else None

    def select(self, session: str) -> None:
        """Go to a session of the outline, even if its item was still waiting for its turn."""
        chain: list[Key] = []
        key: Key | None = session
        while key in self._wanted:
            chain.append(key)
            key = self._wanted[key]
        for key in reversed(chain):
            item = self._items.get(key) or self._add(key)
            if item and key != session:
                item.setExpanded(True)
        if item := self.item(session):
            self.setCurrentItem(item)
            self.scrollToItem(item)

    def shown_row(self, item: SessionItem) -> SessionRow:
        """The row as it is drawn. One that is out of view is brought up to date."""
        if not self.visualItemRect(item).intersects(self.viewport().rect()):
            item.look = None
        self._dress(item)
        return item.row

    def light(self, session: str | None) -> None:
        """Shade the row of the marked card's session."""
        for each in (self._delegate.followed, session):
            if item := self.item(each or ""):
                self.viewport().update(self.visualItemRect(item))
        self._delegate.followed = session

    def bring_into_view(self, session: str) -> None:
        if item := self.item(session):
            self.scrollToItem(item)

    def button_centre(self, session: str, action: UiAction) -> QPoint | None:
        """Where in the viewport a session's button is, if its row has that one."""
        item = self.item(session)
        box = item and self._delegate.buttons(item, self.visualItemRect(item)).get(action)
        return box.center() if box else None

    def _arrange(self) -> None:
        """Add and remove items, except where that would move the row under the pointer."""
        if not self._settled:
            aimed_at = None if (y := self._pointer.aim()) is None else self.itemAt(1, y)
            fixed = self._position(aimed_at) if isinstance(aimed_at, Item) else ()
            stop_at = time.monotonic() + SLICE
            for _ in self._changes(fixed):
                if time.monotonic() > stop_at:
                    self._resume.start()
                    break
            else:
                self._settled = not fixed
        self._redress()

    def _changes(self, fixed: tuple[int, ...]) -> Iterator[None]:
        """Make one change at a time, at positions after `fixed`."""
        for key, item in reversed(list(self._items.items())):
            above = item.above.key if item.above else None
            if key in self._wanted and self._wanted[key] == above:
                continue
            if not fixed or self._position(item) > fixed:
                self._remove(item)
                yield
        for key in self._wanted:
            if key not in self._items and self._add(key, fixed):
                yield

    def _add(self, key: Key, fixed: tuple[int, ...] = ()) -> Item | None:
        item: Item
        if isinstance(key, Directory):
            groups = range(self.topLevelItemCount())
            name = figures.project(key.path)
            at = bisect.bisect(groups, (name.casefold(), key.path), key=self._group_name)
            if (at,) <= fixed:
                return None
            item = DirectoryItem(key, self._delegate.directory_height)
            item.setText(0, name)
            self.insertTopLevelItem(at, item)
        else:
            above = self._items.get(self._wanted[key] or "")
            row = self._view_model.sessions.get(key)
            if not (above and row):
                return None
            rank, siblings = self._view_model.ranks[key], range(above.childCount())
            at = bisect.bisect(siblings, rank, key=lambda n: getattr(above.child(n), "rank", 0))
            if fixed and (*self._position(above), at) <= fixed:
                return None
            item = SessionItem(row, above, rank, self._delegate.session_height)
            item.setText(0, wording.title(row))
            above.insertChild(at, item)
        # With a layout pending, Qt only notes an expansion; otherwise it lays out for each one.
        self.scheduleDelayedItemsLayout()
        item.setExpanded(True)
        self._items[key] = item
        return item

    def _group_name(self, at: int) -> tuple[str, str]:
        group = self.topLevelItem(at)
        return (
            (group.text(0).casefold(), group.path) if isinstance(group, DirectoryItem) else ("", "")
        )

    def _remove(self, item: Item) -> None:
        below = [item]
        for each in below:
            below += _children(each)
            del self._items[each.key]
        if any(each is self.currentItem() for each in below):
            # Or Qt would select a neighbour, and the next key press would act on that.
            self.selectionModel().clear()
        self.scheduleDelayedItemsLayout()
        (item.above or self.invisibleRootItem()).removeChild(item)

    def _position(self, item: Item) -> tuple[int, ...]:
        path = []
        while item.above:
            path.append(item.above.indexOfChild(item))
            item = item.above
        return (self.indexOfTopLevelItem(item), *reversed(path))

    def _redress_soon(self) -> None:
        self._resume.start()

    def _redress(self) -> None:
        """Repaint what has changed among the rows in view."""
        item, directories = self.itemAt(1, 0), {}
        height = self.viewport().height()
        while item and (row := self.visualItemRect(item)).top() < height:
            if isinstance(item, DirectoryItem):
                directories[item.path] = item
            elif isinstance(item, SessionItem):
                self._redress_session(item, row)
            item = self.itemBelow(item)
        below: dict[str, list[SessionRow]] = {path: [] for path in directories}
        for session in self._view_model.sessions.values():
            if (group := below.get(Directory.of(session).path)) is not None:
                group.append(session)
        for path, directory in directories.items():
            if self._dress_directory(directory, below[path]):
                self.viewport().update(self.visualItemRect(directory))

    def _redress_session(self, item: SessionItem, row: QRect) -> None:
        drawn = item.look, item.clock, item.spend, item.branch
        item.look = None
        look = self._dress(item)
        if (look, item.clock, item.spend, item.branch) != drawn:
            self.viewport().update(row)
        if (spoken := look.spoken) != item.spoken:
            item.spoken = spoken
            item.setData(0, Qt.ItemDataRole.AccessibleTextRole, spoken)

    def _dress(self, item: SessionItem) -> Look:
        if item.look is None:
            row = self._view_model.sessions.get(item.row["id"])
            item.row = row or item.row
            live = row is not None and self._view_model.live(self._now)
            item.look = look_of(item.row, self._now, live=live)
            item.clock = clock_of(item.row, self._now, live=live)
            item.spend = spend_of(item.row)
        return item.look

    def _dress_directory(self, item: DirectoryItem, rows: list[SessionRow]) -> bool:
        servers = map(self._view_model.servers.get, {row["server"] for row in rows})
        labels = {server["label"] for server in servers if server}
        kinds = Counter([] if item.isExpanded() else [tally(row, self._now) for row in rows])
        counts = {kind: kinds[kind] for kind in PRESSING if kinds[kind]}
        before = item.runtimes, item.trouble
        item.runtimes = one_line(", ".join(sorted(labels)), 60)
        item.trouble = wording.summary(counts) if counts else ""
        return before != (item.runtimes, item.trouble)

    def _button_at(self, point: QPoint) -> tuple[SessionItem, UiAction] | None:
        item = self.itemAt(point)
        if isinstance(item, SessionItem):
            for action, box in self._delegate.buttons(item, self.visualItemRect(item)).items():
                if box.contains(point):
                    return item, action
        return None

    def _point_at(self, point: QPoint | None) -> None:
        for each in (self._delegate.pointer, point):
            if each is not None and (item := self.itemAt(each)):
                self.viewport().update(self.visualItemRect(item))
        self._delegate.pointer = point

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._point_at(event.position().toPoint())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if not self._press(event):
            super().mousePressEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if not self._press(event):
            super().mouseDoubleClickEvent(event)

    def _press(self, event: QMouseEvent) -> bool:
        """Take a press that is on a button or a chevron."""
        point = event.position().toPoint()
        item = self.itemAt(point)
        if event.button() != Qt.MouseButton.LeftButton or not isinstance(item, Item):
            return False
        found = self._button_at(point)
        self._pressed = (*found, found[0].row) if found else None
        on_chevron = self._delegate.chevron(item, self.visualItemRect(item)).contains(point)
        if item.childCount() and (on_chevron or isinstance(item, DirectoryItem)):
            item.setExpanded(not item.isExpanded())
            return True
        return self._pressed is not None

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        pressed, self._pressed = self._pressed, None
        if pressed is None:
            super().mouseReleaseEvent(event)
        elif (released := self._button_at(event.position().toPoint())) and (
            released[0] is pressed[0] and released[1] is pressed[1]
        ):
            self.invoked.emit(pressed[1], pressed[2], event.globalPosition().toPoint())

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if item := self.item(self.selected() or ""):
            self.invoked.emit(actions.SESSION_MENU, self.shown_row(item), event.globalPos())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        item = self.item(self.selected() or "")
        if item and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.invoked.emit(actions.REPLY, self.shown_row(item), QPoint())
        else:
            super().keyPressEvent(event)

    def keyboardSearch(self, search: str) -> None:
        """Letters are shortcuts here, so a stray one must not move the selection."""

    def viewportEvent(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Leave:
            self._point_at(None)
            self._resume.start()
        elif event.type() == QEvent.Type.ToolTip and isinstance(event, QHelpEvent):
            QToolTip.showText(event.globalPos(), plain_text.tooltip(self.tip_at(event.pos())), self)
            return True
        return super().viewportEvent(event)

    def tip_at(self, point: QPoint) -> str:
        if found := self._button_at(point):
            row, action = found[0].row, found[1]
            off = row["off"].get(action.control) if action.control else None
            return f"Not available: {off['reason']}" if off else action.hint
        item = self.itemAt(point)
        if isinstance(item, SessionItem):
            return explanation(item.row)
        return item.path if isinstance(item, DirectoryItem) else ""


def _children(item: Item) -> list[Item]:
    children = map(item.child, range(item.childCount()))
    return [child for child in children if isinstance(child, Item)]
