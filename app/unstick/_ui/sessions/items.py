"""The tree's two kinds of item. Qt holds them, so that laying out thousands calls no Python."""

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QTreeWidgetItem

from unstick._core.api.rows import SessionRow
from unstick._core.text import one_line
from unstick._ui.sessions.outline import Directory, Key
from unstick._ui.sessions.row_text import Gauge, Look


class Item(QTreeWidgetItem):
    def __init__(self, key: Key, above: "Item | None", height: int) -> None:
        super().__init__()
        self.key = key
        self.above = above
        self.depth: int = above.depth + 1 if above else 0
        self.setSizeHint(0, QSize(0, height))


class DirectoryItem(Item):
    def __init__(self, key: Directory, height: int) -> None:
        super().__init__(key, None, height)
        self.path = key.path
        self.runtimes = ""  # the labels of the servers behind its sessions
        self.trouble = ""


class SessionItem(Item):
    def __init__(self, row: SessionRow, above: Item, rank: int, height: int) -> None:
        super().__init__(row["id"], above, height)
        self.rank = rank  # its place among its siblings
        self.row = row  # the last one seen: an item may outlast its session while it is pointed at
        self.look: Look | None = None  # made when it first comes into view
        self.spoken = ""  # what a screen reader was last given
        self.clock: Gauge | None = None
        self.spend: Gauge | None = None

    @property
    def branch(self) -> str:
        """A subagent's is left out unless it has a worktree of its own."""
        repo = self.row["repo"]
        if repo is None or (isinstance(self.above, SessionItem) and self.above.row["repo"] == repo):
            return ""
        return one_line(repo["branch"], 60)
