"""All the hosts: which one owns a row, and what they add to this machine's answers."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, TypeVar

from unstick._adapters.interface import RefusedError
from unstick._core.api import requests as r
from unstick._core.api.rows import Entry, Report, Snapshot, SpendRow
from unstick._hosts import ssh
from unstick._hosts.channel import HostError
from unstick._hosts.far_rows import SEPARATOR, FarRows
from unstick._store.journal import Record
from unstick._supervisor.acting.lookup import resolve
from unstick._supervisor.context import Context
from unstick._supervisor.hosts.contact import HostContact
from unstick._supervisor.publisher import Publisher

T = TypeVar("T")

WAIT_FOR_ALL = 5.0  # what is asked of every host goes on without those that are slower


class Fleet:
    def __init__(self, context: Context, publisher: Publisher) -> None:
        self._context, self._publisher = context, publisher
        self._contacts: dict[str, HostContact] = {}

    def align(self) -> None:
        wanted = {host.name: host for host in self._context.state.config.hosts}
        for name, contact in list(self._contacts.items()):
            if wanted.get(name) != contact.host:
                self._contacts.pop(name).close()
        for name, host in wanted.items():
            if name not in self._contacts:
                self._contacts[name] = HostContact(self._context, self._publisher, host)

    def poke(self) -> None:
        for contact in self._contacts.values():
            contact.poke()

    def add_to(self, overview: Snapshot) -> Snapshot:
        about = overview["supervisor"]
        for contact in self._contacts.values():
            about["hosts"].append(contact.row)
            overview["servers"] += contact.servers
            if last := contact.last:
                overview["unreachable"] += last["unreachable"]
                about["searching"] |= last["supervisor"]["searching"]
                about["problems"] += last["supervisor"]["problems"]
                about["today"] = _added(about["today"], last["supervisor"]["today_here"])
        return overview

    def owner(self, prefix: str) -> tuple[HostContact, str] | None:
        """The host that an id names, and its own id for it. None if it is this machine's."""
        name, _, id = prefix.strip().partition(SEPARATOR)
        state = self._context.state
        if not id or name not in self._contacts or prefix in state.sessions or prefix in state.asks:
            return None
        return self._contacts[name], id

    async def handle(
        self,
        here: Callable[..., r.Result | Awaitable[r.Result]],
        request: r.Request,
        actor: r.Actor,
    ) -> r.Result:
        """Have a request carried out where it belongs, which for Away is everywhere.

        Its caller has been checked here. A far supervisor checks the relay in its turn.
        """
        answer = self._forwarded(request, actor) or here(request, actor)
        result = answer if isinstance(answer, r.Result) else await answer
        if result.done and self._contacts and isinstance(request, r.GoAway | r.ComeBack):
            return replace(result, message=f"{result.message} {await self._spread(request, actor)}")
        return result

    def _forwarded(self, request: r.Request, actor: r.Actor) -> Awaitable[r.Result] | None:
        if isinstance(request, r.AddRules) and request.host:
            if request.host not in self._contacts:
                raise RefusedError(f"no host is named {request.host!r:.80}")
            return self._contacts[request.host].submit(replace(request, host=None), actor)
        for field in ("session", "ask"):
            if owner := self.owner(getattr(request, field, "")):
                own: Any = {field: owner[1]}
                if isinstance(request, r.GoTo):
                    return self._go_to(owner[0], request, replace(request, **own), actor)
                return owner[0].submit(replace(request, **own), actor)
        return None

    async def _go_to(
        self, contact: HostContact, request: r.GoTo, there: r.GoTo, actor: r.Actor
    ) -> r.Result:
        rows, name = self._publisher.sessions, contact.host.name
        terminal = rows[resolve(request.session, rows, "session")]["terminal"]
        if not terminal or not terminal["attach"] or terminal["others"]:
            where = f" on {terminal['tty']}," if terminal and terminal["tty"] else ""
            return r.Result(False, f"It is on {name},{where} in no tmux that can be told.")
        selected = await contact.submit(there, actor)
        if not selected.done:
            return selected
        way = ssh.from_here(contact.host, terminal["attach"])
        return r.Result(True, f"Its pane on {name} is selected. To see it, {way}.")

    async def _spread(self, request: r.GoAway | r.ComeBack, actor: r.Actor) -> str:
        """Tell every host. Returns sentences that say which heard."""

        async def tell(contact: HostContact) -> str:
            name = contact.host.name
            if contact.last is None:
                contact.owed = request, actor
                contact.poke()
                return f"{name} did not hear: it is out of contact, and is told when it is back."
            sending = self._context.spawn("telling a host of Away", contact.submit(request, actor))
            if not (await asyncio.wait([sending], timeout=WAIT_FOR_ALL))[0]:
                return f"{name} has not answered, so it may not have heard."
            result = sending.result()
            if result.done:
                return f"On {name}: {result.message}"
            return f"{name} did not hear: {result.message.removeprefix(f'{name}: ')}."

        return " ".join(await asyncio.gather(*map(tell, self._contacts.values())))

    async def history(self, own: list[Entry], *, limit: int, **query: Any) -> list[Entry]:
        if query["session"] or not self._contacts:
            return own
        found, missing = await self._ask_all(
            lambda contact: contact.fetch("history", FarRows.history, limit=limit, **query)
        )
        entries = _in_order([*own, *(entry for each in found for entry in each)])
        now = datetime.now(UTC).timestamp()
        gaps = [Record(now, "history", "host", detail=why, outcome="failed") for why in missing]
        return (entries[-limit:] if limit > 0 else entries) + [gap.entry() for gap in gaps]

    async def report(self, own: Report) -> Report:
        found, own["missing"] = await self._ask_all(
            lambda contact: contact.fetch("report", FarRows.report, since=own["since_at"])
        )
        for far in found:
            own["runs"] = sorted(own["runs"] + far["runs"], key=lambda run: run["started_at"])
            own["decided"] = _in_order(own["decided"] + far["decided"])
            own["suggestions"] += far["suggestions"]
            own["totals"] = _added(own["totals"], far["totals"])
        return own

    async def _ask_all(
        self, ask: Callable[[HostContact], Awaitable[T]]
    ) -> tuple[list[T], list[str]]:
        """The answers, and a sentence for each host that gave none."""
        found: list[T] = []
        missing: list[str] = []

        async def one(contact: HostContact) -> None:
            left_out = f"What happened on {contact.host.name} is left out"
            try:
                found.append(await asyncio.wait_for(ask(contact), WAIT_FOR_ALL))
            except TimeoutError:
                missing.append(f"{left_out}: it did not answer in {WAIT_FOR_ALL:g} s.")
            except HostError as error:
                missing.append(f"{left_out}. {error}.")

        await asyncio.gather(*map(one, self._contacts.values()))
        return found, sorted(missing)


S = TypeVar("S", bound=SpendRow)


def _added(own: S, far: S) -> S:
    def add(mine: Any, theirs: Any) -> Any:
        if isinstance(mine, dict):
            return {key: add(value, theirs.get(key, 0)) for key, value in mine.items()}
        return mine or theirs if isinstance(mine, bool) else round(mine + theirs, 6)

    total: S = add(own, far)
    return total


def _in_order(entries: Iterable[Entry]) -> list[Entry]:
    return sorted(entries, key=lambda entry: entry["time"])
