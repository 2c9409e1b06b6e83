"""A backend that answers from what a test put in it, for views and dialogs."""

import asyncio
import time

from tests.support import rows
from unstick._core.api.changes import no_changes
from unstick._core.api.requests import Result


def empty_report():
    spent = {"cost": 0.0, "tokens": 0, "runs": 0, "runs_without_cost": 0, "cost_estimated": False}
    return {
        "since_at": time.time() - 86_400,
        "until_at": time.time(),
        "runs": [],
        "decided": [],
        "suggestions": [],
        "missing": [],
        "totals": spent | {"outcomes": {}, "waited_s": 0.0, "decided": {}},
    }


class CannedBackend:
    def __init__(self, **snapshot):
        self.state = rows.snapshot(**snapshot)
        self.details = {}
        self.messages, self.todo, self.note, self.pages_read = {}, [], "", 0
        self.changed = {}
        self.entries = []
        self.reported = empty_report()
        self.reports_since = []
        self.submitted = []
        self.result = Result(True, "done")
        self.error = None  # raised by every read
        self.open = asyncio.Event()  # clear it to hold `detail` back
        self.open.set()
        self.detail_reads = 0

    def _answer(self, value):
        if self.error:
            raise self.error
        return value

    async def snapshot(self):
        return self._answer(self.state)

    async def detail(self, session):
        self.detail_reads += 1
        await self.open.wait()
        return self._answer(self.details.get(session))

    async def conversation(self, session, *, before=None, limit=200):
        self.pages_read += 1
        await asyncio.sleep(0)
        messages = self.messages.get(session, [])
        end = len(messages) if before is None else int(before)
        start = max(0, end - limit)
        page = {"messages": messages[start:end], "earlier": str(start) if start else None}
        return self._answer(page | {"todo": [] if before else self.todo, "note": self.note})

    async def changes(self, session):
        await self.open.wait()
        return self._answer(self.changed.get(session) or no_changes(session))

    async def history(self, *, search="", session="", since=0, limit=1000):
        found = [e for e in self.entries if search in str(e) and session in ("", e["session_id"])]
        return self._answer(found[-limit:])

    async def report(self, since=None):
        self.reports_since.append(since)
        return self._answer(self.reported)

    async def submit(self, request, actor):
        self.submitted.append(request)
        return self.result


def cells(table):
    """A table view's text, row by row."""
    model = table.model()
    columns = range(model.columnCount())
    return [[model.index(row, c).data() for c in columns] for row in range(model.rowCount())]
