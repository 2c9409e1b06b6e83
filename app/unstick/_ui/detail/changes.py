"""The Changes tab: the files, commits and diff of the session's run."""

import asyncio
import time
from collections.abc import Iterator

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from unstick._core.api.backend import Backend, BackendError
from unstick._core.api.changes import Changes, FileRow
from unstick._core.api.figures import counted, joined
from unstick._core.api.rows import SessionRow
from unstick._core.text import one_line
from unstick._ui.detail.find_bar import FindBar
from unstick._ui.reading.pieces import Piece, cut, line
from unstick._ui.reading.reader import Reader
from unstick._ui.tasks import Tasks

LIVE_EVERY, IDLE_EVERY = 4.0, 15.0  # seconds between readings, while it is in view
RESTS = 10  # times as long as the last reading took, so that a huge repository is left in peace
PASSING_BY = 0.3  # a session that is selected for less than this is not read for the tab's count
BATCH = 300  # files worded between two turns of the window
MAX_EARLIER = 8
GAP = 12
TOP = "top"

_MODES = ("old mode", "new mode")
_LOOKS = {"added": "good", "deleted": "danger", "modified": "warning", "renamed": "accent"}


class ChangesView(QWidget):
    counted = Signal(int)  # files

    def __init__(self, backend: Backend) -> None:
        super().__init__()
        self._backend = backend
        self._tasks = Tasks(self)
        self._job: asyncio.Task[None] | None = None
        self._changes: Changes | None = None
        self._seen: object = None
        self._read_at = self._took = 0.0
        self.reader = Reader("Changes")
        self.reader.activated.connect(lambda key: self.reader.scroll_to(self.reader.places[key]))
        self.finder = FindBar(self.reader, upwards=False)
        self.finder.wanted.connect(self._find)
        self.finder.lay_out_in(self)

    def forget(self) -> None:
        self._tasks.cancel()
        self._job = self._changes = self._seen = None
        self.finder.dismiss()
        self.reader.select(None)
        self.reader.show_pieces([])
        self.reader.say("Reading the repository…")
        self.counted.emit(0)

    def refresh(self, row: SessionRow) -> None:
        """Out of view it reads only as a turn begins or ends, for the count in its tab."""
        if self._job and not self._job.done():
            return
        seen = row["turn"], row["running"], row["repo"]
        every = max(LIVE_EVERY if row["running"] else IDLE_EVERY, self._took * RESTS)
        if seen != self._seen or (self.isVisible() and time.monotonic() - self._read_at > every):
            self._seen, self._job = seen, self._tasks.start(self._read(row["id"]))

    async def _read(self, session: str) -> None:
        if not self.isVisible():
            await asyncio.sleep(PASSING_BY)
        began = time.monotonic()
        try:
            changes = await self._backend.changes(session)
        except BackendError as error:
            self._changes = None
            self.reader.show_pieces([])
            self.reader.say(f"The changes could not be read: {one_line(str(error), 400)}")
        else:
            if changes != self._changes:
                self.reader.show_pieces(await pieces_of(changes))
                self._changes = changes
                self.counted.emit(len(changes["files"]))
        self._read_at = time.monotonic()
        self._took = self._read_at - began

    def _find(self, sought: str, backwards: bool) -> None:
        if sought and not self.reader.find_next(backwards=backwards):
            self.finder.say_no_more(backwards)


async def pieces_of(changes: Changes) -> list[Piece]:
    listed, diffs = list(_heading(changes)), []
    for number, file in enumerate(changes["files"]):
        key = f"file {file['path']}"
        listed.append(line(f"listed {key}", *_named(file), link=key, gap=0 if number else GAP // 2))
        diffs += _diff(key, file, changes["diff"][file["diff_start"] : file["diff_end"]])
        if number % BATCH == BATCH - 1:
            await asyncio.sleep(0)
    if earlier := changes["earlier"]:
        some = ", ".join(one_line(path) for path in earlier[:MAX_EARLIER])
        more = f" and {len(earlier) - MAX_EARLIER:,} more" if len(earlier) > MAX_EARLIER else ""
        words = f"Uncommitted before this run, and left alone: {some}{more}"
        listed.append(line("earlier", (words, "muted"), gap=GAP // 2))
    return listed + diffs


def _heading(changes: Changes) -> Iterator[Piece]:
    files, commits = changes["files"], changes["commits"]
    if files or commits:
        what = joined(
            counted(len(files), "file"), counted(len(commits), "commit") if commits else ""
        )
        branch = (f"  on {one_line(changes['branch'], 80)}" if changes["branch"] else "", "muted")
        sizes = _sizes(changes["added"], changes["removed"])
        yield line(TOP, (what, "strong"), *sizes, branch, gap=GAP // 2)
    elif changes["repo"]:
        yield line(TOP, ("This run has changed no file.", "muted"), gap=GAP // 2)
    for number, note in enumerate(changes["notes"]):
        yield line(f"note {number}", (one_line(note, 2000), "warning"), gap=GAP // 3)
    for number, commit in enumerate(commits):
        parts = (f"{commit['id'][:7]}  ", "mono muted"), (one_line(commit["subject"]), "")
        yield line(commit["id"], *parts, gap=0 if number else GAP // 2)


def _sizes(added: int, removed: int) -> list[tuple[str, str]]:
    sizes = [(f"  +{added:,}", "good")] if added else []
    return sizes + ([(f"  −{removed:,}", "danger")] if removed else [])


def _named(file: FileRow, look: str = "") -> list[tuple[str, str]]:
    was = f"{file['old_path']} → " if file["old_path"] else ""
    facts = joined("binary" if file["binary"] else "", "committed" if file["committed"] else "")
    return [
        (f"{file['status']:<9}", f"mono {_LOOKS[file['status']]}"),
        (one_line(was + file["path"], 1000), look),
        *_sizes(file["added"], file["removed"]),
        (f"  {facts}" if facts else "", "muted"),
    ]


def _diff(key: str, file: FileRow, diff: str) -> list[Piece]:
    """Its heading leads back to the list, and stands in for the diff's own."""
    heading = line(key, *_named(file, "strong"), link=TOP, gap=GAP)
    head, marks, hunks = f"\n{diff}".partition("\n@@")
    if marks:
        modes = "".join(f"{each}\n" for each in head.split("\n") if each.startswith(_MODES))
        return [heading, *cut(Piece(f"{key} diff", f"{modes}@@{hunks}", "diff", gap=2))]
    if diff and not file["binary"]:  # a rename or a change of mode
        return [heading, *cut(Piece(f"{key} diff", diff, "code", gap=2))]
    why = "It is binary, or too large to compare." if file["binary"] else "Its diff is left out."
    return [heading, line(f"{key} diff", (why, "muted"))]
