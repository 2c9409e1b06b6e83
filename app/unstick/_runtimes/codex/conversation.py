"""Read a thread's conversation: from the daemon, or from its file once the daemon has gone."""

import asyncio
import glob
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from msgspec import ValidationError, convert

from unstick._adapters.interface import RefusedError
from unstick._core.api.conversation import Conversation, Message, TodoItem
from unstick._runtimes.codex import rollout, schema
from unstick._runtimes.codex.rpc import Rpc
from unstick._runtimes.codex.schema import Page
from unstick._runtimes.codex.translation import messages
from unstick._runtimes.codex.translation.watched import Watched

_AT_ONCE = 25  # items. Each may hold a megabyte of output, and too large an answer ends contact.


async def read(
    rpc: Rpc, watched: Watched, before: str | None, limit: int, *, local: bool
) -> Conversation:
    thread = watched.thread
    # Taken first: what ends meanwhile is then in both, and not in neither.
    unfinished = [] if before else _unfinished(watched)
    found: list[Message] = []
    cursor, unknown = before, 0
    while len(found) < limit:
        size = min(_AT_ONCE, limit - len(found))
        params = {"threadId": thread.id, "sortDirection": "desc", "limit": size, "cursor": cursor}
        page = await rpc.call("thread/items/list", params, Page[schema.ItemEntry])
        for entry in page.data:
            try:
                found += filter(None, [messages.message_of(convert(entry.item, schema.Item))])
            except ValidationError:
                unknown += 1
        if not (cursor := page.next_cursor):
            break
    found.reverse()
    stored = {message["id"] for message in found}
    found += (message for message in unfinished if message["id"] not in stored)
    notes = [f"Unstick could not read {unknown} of Codex's items."] if unknown else []
    todo: list[TodoItem] = []
    if not before:
        found += await _queued(rpc, watched)
        if local and thread.path:
            todo = await asyncio.to_thread(_to_do, thread.path)
    return {"messages": found, "earlier": cursor, "todo": todo, "note": " ".join(notes)}


def read_stored(
    homes: Iterable[str], thread: str, before: str | None, limit: int
) -> Conversation | None:
    pattern = f"sessions/*/*/*/rollout-*-{glob.escape(thread)}.jsonl"
    path = next((str(path) for home in homes for path in Path(home).glob(pattern)), None)
    if not path or (before and not before.isdecimal()):  # that cursor is the daemon's
        return None
    items, earlier = rollout.items(path, int(before) if before else None, limit)
    return {
        "messages": list(filter(None, map(messages.message_of, items))),
        "earlier": str(earlier) if earlier else None,
        "todo": [] if before else _to_do(path),
        "note": "This is from Codex's file, which holds only what was finished.",
    }


def _unfinished(watched: Watched) -> list[Message]:
    """Codex 0.177 lists an item only once it is complete."""
    log = watched.running
    calls = [*watched.detached.calls.values(), *(log.calls.values() if log else ())]
    found = list(map(messages.running, calls))
    if log and log.writing:
        found += filter(None, [messages.message_of(log.writing)])
    return found


async def _queued(rpc: Rpc, watched: Watched) -> list[Message]:
    """Messages that wait for the running step to end, and those that wait for the whole turn."""
    steered = watched.running.steered if watched.running else {}
    found = [messages.queued(id, text) for id, text in steered.items()]
    with suppress(RefusedError):  # it is not loaded
        params = {"threadId": watched.thread.id}
        listed = await rpc.call("thread/queue/list", params, Page[schema.Queued])
        found += (messages.queued(each.id, messages.typed(each.input)) for each in listed.data)
    return found


def _to_do(path: str) -> list[TodoItem]:
    return list(map(messages.to_do_item, rollout.to_do(path)))
