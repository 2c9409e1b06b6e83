"""Which servers to stay in contact with: those that are named, and those that are found."""

import asyncio
from collections.abc import Sequence
from zlib import crc32

from unstick._adapters.interface import Candidate, Endpoint, RuntimeFaultError, Source, Unreachable
from unstick._core.api.rows import UnreachableRow
from unstick._core.model.facts import ServerEnded, ServerRemoved, ServerWatched
from unstick._core.model.state import Session
from unstick._platform.containers import is_relayed
from unstick._platform.launchers import is_launcher_of
from unstick._platform.processes import Scanner, descends_from
from unstick._supervisor.context import Context
from unstick._supervisor.options import Options
from unstick._supervisor.servers.keep_connected import ServerContact
from unstick._supervisor.servers.wanted import Wanted, wanted_servers


def _is_for(source: Source, candidate: Candidate) -> bool:
    return candidate.name.lstrip(".").startswith(source.process_names) and source.wants(candidate)


class ServerPool:
    def __init__(self, context: Context, sources: Sequence[Source], options: Options) -> None:
        self.sources = {source.manifest.name: source for source in sources}
        self.contacts: dict[str, ServerContact] = {}  # by server id
        self._context = context
        self._options = options
        self._found: dict[str, Sequence[Endpoint | Unreachable]] = {}  # by source
        self._searches: dict[str, asyncio.Task[None]] = {}
        self._searched: list[Source] = []
        self.search_now = asyncio.Event()
        for source in sources:
            source.changed = self.search_now.set
            if options.discover or source.finds_without_discovery:
                self._searched.append(source)
        self._names = [name for source in self._searched for name in source.process_names]
        self._scanner = Scanner(
            self._names, keep=lambda found: any(_is_for(each, found) for each in self._searched)
        )

    @property
    def searches(self) -> bool:
        return bool(self._searched)

    @property
    def searching(self) -> bool:
        """Whether some source has yet to finish its first search."""
        return any(source.manifest.name not in self._found for source in self._searched)

    @property
    def unreachable(self) -> list[UnreachableRow]:
        reached = {
            contact.server.info.pid for contact in self.contacts.values() if contact.server.info
        }
        infos = (contact.server.info for contact in self.contacts.values())
        go_betweens = {info.pid for info in infos if info and info.pid and info.second_hand}
        # By pid, the first source's word last: it knows its own agent best.
        everything = {
            each.pid: each
            for name in reversed(self.sources)
            for each in self._found.get(name, ())
            if isinstance(each, Unreachable)
        }
        return [
            UnreachableRow(
                label=each.label,
                pid=each.pid,
                directory=each.directory,
                advice=each.advice,
                install=each.install,
                host=None,
            )
            for _, each in sorted(everything.items())
            if each.pid not in reached
            and not self._context.state.config.ignores(each.label)
            and not (go_betweens and descends_from(each.pid, go_betweens))
            and not any(is_launcher_of(each.pid, agent) for agent in go_betweens)
        ]

    @property
    def agent_pids(self) -> set[int]:
        servers = (contact.server for contact in self.contacts.values())
        pids = {server.info.pid for server in servers if server.info and not server.ended}
        pids.update(each.pid for found in self._found.values() for each in found)
        return {pid for pid in pids if pid}

    def contact_of(self, session: Session) -> ServerContact:
        return self.contact_with(session.server)

    def contact_with(self, server: str) -> ServerContact:
        if contact := self.contacts.get(server):
            return contact
        raise RuntimeFaultError("its server has gone")

    def poke(self) -> None:
        for contact in self.contacts.values():
            contact.poke()

    async def discover(self) -> None:
        """One round. A slow source delays no other."""
        candidates = self._scanner.scan() if self._names else []
        for source in self._searched:
            name = source.manifest.name
            if name not in self._searches or self._searches[name].done():
                own = [candidate for candidate in candidates if _is_for(source, candidate)]
                self._searches[name] = self._context.spawn(
                    f"discovery ({name})", self._search(source, own)
                )

    async def _search(self, source: Source, candidates: list[Candidate]) -> None:
        found = list(await source.find(candidates))
        if found != self._found.get(source.manifest.name):
            self._found[source.manifest.name] = found
            self.align()
            self._context.wake()

    def align(self) -> None:
        """Open and close contacts to match the flags, the config and what was last found."""
        state = self._context.state
        wanted, twins = wanted_servers(self._options, state, self.sources, self._found)
        for each in wanted.values():
            self._keep(each)
        for contact in list(self.contacts.values()):
            server = contact.server
            listed = server.url in wanted
            pid = contact.endpoint.pid
            if not listed and (
                server.origin != "found" or server.url in twins or (pid and is_relayed(pid))
            ):
                self._drop(contact)
                self._context.apply(ServerRemoved(server.id))
            elif not server.in_contact:
                self._notice_an_end(contact, listed=listed)
        for server_id in state.servers.keys() - self.contacts.keys():
            if not any(session.server == server_id for session in state.sessions.values()):
                self._context.apply(ServerRemoved(server_id))

    def _notice_an_end(self, contact: ServerContact, *, listed: bool) -> None:
        """Losing contact is not an end: only the program's being gone is."""
        server, alive = contact.server, contact.is_alive
        sessions = self._context.state.sessions.values()
        if alive and not server.leaving and any(s.turn and s.server == server.id for s in sessions):
            return
        if not server.ended and server.info and (alive is False or server.leaving or not listed):
            self._context.apply(ServerEnded(server.id))
        if not listed:
            self._drop(contact)

    def _drop(self, contact: ServerContact) -> None:
        contact.close()
        del self.contacts[contact.server.id]
        self.poke()  # another address of the same server may now speak for its sessions

    def _keep(self, wanted: Wanted) -> None:
        source, endpoint, origin, consent = wanted
        server_id = f"srv_{crc32(endpoint.url.encode(errors='replace')):08x}"
        contact = self.contacts.get(server_id)
        self._context.apply(ServerWatched(server_id, endpoint.url, source.manifest.name, origin))
        if contact is None:
            server = self._context.state.servers[server_id]
            contact = self.contacts[server_id] = ServerContact(
                self._context, server, source, endpoint
            )
        elif (contact.endpoint, contact.allow_plain_http) != (endpoint, consent):
            contact.poke()
        contact.source, contact.endpoint, contact.allow_plain_http = source, endpoint, consent
