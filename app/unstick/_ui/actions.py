"""Everything that a person can do, as data: rows, cards, menus, keys and `?` all read this."""

from collections.abc import Callable
from dataclasses import dataclass

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu, QWidget

from unstick._core.api.rows import Control
from unstick._ui.widgets.plain_text import caption
from unstick._ui.widgets.theme import Scheme


@dataclass(frozen=True, slots=True)
class UiAction:
    label: str  # in a menu; an ellipsis means that it asks first
    keys: tuple[str, ...] = ()
    short: str = ""  # on a button, if the label is too long for one
    control: Control | None = None  # off while the session's row lists this under `off`
    dangerous: bool = False

    @property
    def button(self) -> str:
        return self.short or self.label

    @property
    def shortcut(self) -> str:
        native = QKeySequence.SequenceFormat.NativeText
        return QKeySequence(self.keys[0]).toString(native) if self.keys else ""

    @property
    def hint(self) -> str:
        name = self.label.rstrip("…")
        return f"{name} ({self.shortcut})" if self.keys else name


ALLOW = UiAction("Allow once", ("A",))
ALWAYS = UiAction("Allow always…", ("Shift+A",), "Always…")
ANSWER = UiAction("Answer")
REJECT = UiAction("Reject…", ("R",), dangerous=True)
READ = UiAction("Read it in a larger window", ("O",), "Read all")
MAKE_RULE = UiAction("Make a rule from this ask…", ("M",))
HAND_BACK = UiAction("Hand back to the agent's terminal", ("B",), "Hand back")
SHOW_ROW = UiAction("Show its session's row", ("Shift+G",))
SELECT = UiAction("Select, to answer several at once", ("Space",))
ALIKE = UiAction("Select all like this", ("L",))
COPY = UiAction("Copy its text", ("Y",))
ASK_MENU = UiAction("More for this ask", short="⋯")

EXTEND_1M = UiAction("Extend by 1 minute", ("1",), "+1m", "extend")
EXTEND_5M = UiAction("Extend by 5 minutes", ("E", "5"), "+5m", "extend")
EXTEND_30M = UiAction("Extend by 30 minutes", ("3",), "+30m", "extend")
EXTEND_BY = UiAction("Extend by…", ("Shift+E",), control="extend")
NO_LIMIT = UiAction("No limit", ("0",), control="extend")
EXTEND_MENU = UiAction("More ways to extend", short="▾", control="extend")
CANCEL = UiAction("Cancel…", ("C",), "Cancel", "cancel", dangerous=True)
RETRY = UiAction("Retry…", ("T",), "Retry", "retry")
STOP_COMMAND = UiAction("Stop its command…", ("S",), "Stop command", "stop_command", dangerous=True)
END_WAIT = UiAction("End wait now", ("W",), "End wait", "end_wait")
REPLY = UiAction("Reply", ("Ctrl+R",), control="message")
SEND = UiAction("Send", control="message")
GO_TO = UiAction("Go to its terminal", ("G",), "Go to", "goto")
GO_ANSWER = UiAction("Answer it in its terminal", short="Go to", control="goto")
DISMISS = UiAction("Dismiss", ("Del", "Backspace"), control="dismiss")
LEAVE_IT = UiAction("Leave it, until its cause changes", ("K",), "Leave it", "leave")
DISMISS_ALL = UiAction("Dismiss all whose turn is yours", ("Shift+Del", "Shift+Backspace"))
TELL = UiAction("Tell it that it is in a loop…", short="Tell it", control="message")
RAISE_BUDGET = UiAction("Raise its budget…", ("Shift+B",), "Raise…")
INSTALL_THIS = UiAction("Install…")
POLICY = UiAction("Answer its asks by policy…", ("P",))
COPY_ID = UiAction("Copy its id", ("I",))
SESSION_MENU = UiAction("All of its actions", (".",), "⋯")

NEXT = UiAction("Next that needs me", ("N",))
PREVIOUS = UiAction("Previous that needs me", ("Shift+N",))
SOONEST = UiAction("What runs out next", ("X",))
FILTER = UiAction("Filter", ("/",))
BACK = UiAction("Clear the filter or selection", ("Esc",))
FINISHED = UiAction("Show or hide finished sessions", ("F",))
DETAILS = UiAction("Show or hide details", ("D",))
FILL = UiAction("Fill the window", ("Shift+D",), "Expand")
CHANGES = UiAction("Review what it changed", ("Shift+C",))
FIND = UiAction("Find in the text", ("Ctrl+F",), "Find")
SOURCE = UiAction("Show the Markdown source", ("V",), "Source")
HISTORY = UiAction("History", ("H",))
REPORT = UiAction("Report", ("Shift+H",))
ENFORCE = UiAction("Enforce deadlines", ("Ctrl+E",))
AWAY = UiAction("Away…", ("Ctrl+G",))
COME_BACK = UiAction("I'm back")
SYSTEM_SCHEME = UiAction("Light or dark, as the system is")
LIGHT_SCHEME = UiAction("Light")
DARK_SCHEME = UiAction("Dark")
ADD_SERVER = UiAction("Add a server…", ("Ctrl+N",))
SETTINGS = UiAction("Settings…", ("Ctrl+,",))
CONNECT = UiAction("Agents, servers and plugins", short="Connect agents…")
INSTALL = UiAction("Install another plugin…")
DEMO = UiAction("Open the demo")
SNOOZE_15M = UiAction("Snooze notifications for 15 minutes")
SNOOZE_1H = UiAction("Snooze notifications for 1 hour", ("Z",))
WAKE = UiAction("End the snooze", ("Shift+Z",))
KEYS = UiAction("Keyboard shortcuts", ("?", "Shift+?", "F1"))
MAIN_MENU = UiAction("Menu", ("F10",))
SHOW_WINDOW = UiAction("Show Unstick")
CLOSE = UiAction("Close the window", ("Ctrl+W",))
QUIT = UiAction("Quit", ("Ctrl+Q",))

EXTENSIONS: dict[UiAction, float | None] = {
    EXTEND_1M: 60,
    EXTEND_5M: 300,
    EXTEND_30M: 1800,
    NO_LIMIT: None,
}
SNOOZES = {SNOOZE_15M: 900, SNOOZE_1H: 3600, WAKE: 0}
SCHEMES: dict[UiAction, Scheme] = {
    SYSTEM_SCHEME: "system",
    LIGHT_SCHEME: "light",
    DARK_SCHEME: "dark",
}

APPROVING = (ALLOW, ALWAYS, ANSWER)
ON_AN_ASK = (ALLOW, ALWAYS, REJECT, ALIKE, READ, MAKE_RULE, HAND_BACK, SHOW_ROW, COPY, DISMISS_ALL)
ATTENDING = (REPLY, GO_TO, DISMISS, LEAVE_IT, RAISE_BUDGET)
EXTENDING = (EXTEND_1M, EXTEND_5M, EXTEND_30M, EXTEND_BY, NO_LIMIT)
ENDING = (CANCEL, RETRY, STOP_COMMAND, END_WAIT)
ON_A_SESSION = (*ATTENDING, *EXTENDING, *ENDING, POLICY, COPY_ID, SESSION_MENU)
MOVING = (NEXT, PREVIOUS, SOONEST, FILTER, BACK, FINISHED, DETAILS, HISTORY, REPORT)
READING = (FILL, CHANGES, FIND, SOURCE)
GENERAL = (ENFORCE, AWAY, ADD_SERVER, SETTINGS, SNOOZE_1H, WAKE, KEYS, MAIN_MENU, CLOSE, QUIT)

Perform = Callable[[UiAction], object]


def bind_keys(widget: QWidget, actions: tuple[UiAction, ...], perform: Perform) -> None:
    """Make the keys work anywhere in the window for as long as `widget` is visible."""
    for action in actions:
        bound = QAction(action.label, widget)
        bound.setShortcuts([QKeySequence(key) for key in action.keys])
        bound.setAutoRepeat(False)  # a held key must not work its way through the inbox
        bound.triggered.connect(lambda _=False, action=action: perform(action))
        widget.addAction(bound)


def popup_menu(parent: QWidget) -> QMenu:
    """A menu to be shown once."""
    menu = QMenu(parent)
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    menu.setToolTipsVisible(True)
    return menu


def add_to_menu(menu: QMenu, action: UiAction, perform: Perform, note: str = "") -> QAction:
    text = caption(f"{action.label.rstrip('…')}  ({note})" if note else action.label)
    item = menu.addAction(f"{text}\t{action.shortcut}" if action.keys else text)
    item.triggered.connect(lambda: perform(action))
    return item
