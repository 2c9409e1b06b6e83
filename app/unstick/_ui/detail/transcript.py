"""The part of a conversation that is in memory: a few pages around what is read. No widgets."""

from copy import copy
from dataclasses import dataclass

from unstick._core.api.backend import Backend
from unstick._core.api.conversation import Message, TodoItem

PAGE = 80  # messages
GLANCE = 20  # enough to see what a running turn has added
PAGES_KEPT = 4
CATCHING_UP = 8  # pages read back in search of the last known message, before starting afresh


@dataclass(slots=True)
class _Page:
    before: str | None  # reads it again; None for the newest
    earlier: str | None
    messages: list[Message]


class Transcript:
    """Its coroutines must not overlap."""

    def __init__(self, backend: Backend, session: str) -> None:
        self._backend, self.session = backend, session
        self._pages: list[_Page] = []  # oldest first, with no gap
        self._let_go: list[str | None] = []  # the newer pages' cursors, the nearest last
        self.todo: list[TodoItem] = []
        self.note = ""

    @property
    def messages(self) -> list[Message]:
        return [message for page in self._pages for message in page.messages]

    @property
    def has_earlier(self) -> bool:
        return bool(self._pages and self._pages[0].earlier)

    @property
    def has_later(self) -> bool:
        return bool(self._let_go)

    @property
    def is_full(self) -> bool:
        return len(self._pages) >= PAGES_KEPT

    def copy(self) -> "Transcript":
        """One to read ahead in, which leaves this one where it is."""
        other = copy(self)
        other._pages, other._let_go = list(self._pages), list(self._let_go)
        return other

    async def start_afresh(self) -> None:
        page = await self._backend.conversation(self.session, limit=PAGE)
        self._pages, self._let_go = [_Page(None, page["earlier"], page["messages"])], []
        self.todo, self.note = page["todo"], page["note"]

    async def follow(self, *, at_end: bool) -> None:
        """Take in what is new. What scrolled off long ago is let go, unless it is being read."""
        if not self._pages or (at_end and len(self.messages) > PAGE * (PAGES_KEPT + 1)):
            await self.start_afresh()
        elif not self.has_later:
            await self._catch_up()

    async def read_earlier(self) -> None:
        if self.has_earlier:
            self._pages.insert(0, await self._read(self._pages[0].earlier))
            if len(self._pages) > PAGES_KEPT:
                self._let_go.append(self._pages.pop().before)

    async def read_later(self) -> None:
        if not self.has_later:
            return
        if self._let_go[-1] is None:  # the newest page has moved on since
            await self._catch_up()
        else:
            self._pages.append(await self._read(self._let_go[-1]))
        del self._let_go[-1:]
        del self._pages[:-PAGES_KEPT]

    async def _read(self, before: str | None) -> _Page:
        page = await self._backend.conversation(self.session, before=before, limit=PAGE)
        known = {message["id"] for message in self.messages}
        return _Page(before, page["earlier"], [m for m in page["messages"] if m["id"] not in known])

    async def _catch_up(self) -> None:
        """Read back from the newest message to a known one, and replace all that follows that."""
        page = await self._backend.conversation(self.session, limit=GLANCE)
        self.todo, self.note, fresh = page["todo"], page["note"], page["messages"]
        known = self._settled_ids()
        for _ in range(CATCHING_UP):
            if not page["earlier"] or any(message["id"] in known for message in fresh):
                break
            page = await self._backend.conversation(
                self.session, before=page["earlier"], limit=PAGE
            )
            fresh = page["messages"] + fresh
        joint = next((at for at, message in enumerate(fresh) if message["id"] in known), None)
        if joint is None or not page["earlier"]:
            self._pages, self._let_go = [_Page(None, page["earlier"], fresh)], []
            return
        number, at = known[fresh[joint]["id"]]
        old = self._pages[number]
        self._pages[number:] = [_Page(None, old.earlier, old.messages[:at] + fresh[joint:])]

    def _settled_ids(self) -> dict[str, tuple[int, int]]:
        """Where each message is, up to a recent call that still runs and so may yet change."""
        placed = [
            (message, (number, at))
            for number, page in enumerate(self._pages)
            for at, message in enumerate(page.messages)
            if message["role"] != "unstick" and not message.get("queued")
        ]
        recent = range(max(0, len(placed) - 2 * PAGE), len(placed))
        last = next((n for n in recent if placed[n][0].get("status") == "running"), len(placed))
        return {message["id"]: place for message, place in placed[: last + 1]}
