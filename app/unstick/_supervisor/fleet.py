"""Which servers to stay in contact with: those that are named, and those that are found."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal
from zlib import crc32

from unstick._core import roster
from unstick._core.config import ServerEntry
from unstick._core.rows import UnreachableRow
from unstick._core.state import Server, Session
from unstick._runtimes.interface import Candidate, Endpoint, RuntimeFaultError, Source, Unreachable
from unstick._runtimes.processes import Scanner
from unstick._supervisor.hub import Hub
from unstick._supervisor.link import Link
from unstick._supervisor.options import Options

DISCOVER_EVERY = 2.0

Origin = Literal["flag", "config", "found"]


class Fleet:
    def __init__(self, hub: Hub, sources: Sequence[Source], options: Options) -> None:
        self.sources = {source.name: source for source in sources}
        self.links: dict[str, Link] = {}  # by server id
        self._hub = hub
        self._options = options
        self._scanner = Scanner([name for source in sources for name in source.process_names])
        self._found: dict[str, Sequence[Endpoint | Unreachable]] = {}  # by source
        self._searches: dict[str, asyncio.Task[None]] = {}

    @property
    def unreachable(self) -> list[UnreachableRow]:
        reached = {link.server.info.pid for link in self.links.values() if link.server.info}
        everything = (each for found in self._found.values() for each in found)
        return [
            UnreachableRow(
                label=each.label,
                pid=each.pid,
                directory=each.directory,
                advice=each.advice,
                install=each.install,
            )
            for each in everything
            if isinstance(each, Unreachable) and each.pid not in reached
        ]

    @property
    def agent_pids(self) -> set[int]:
        pids = {link.server.info.pid for link in self.links.values() if link.server.info}
        pids.update(each.pid for found in self._found.values() for each in found)
        return {pid for pid in pids if pid}

    def link_of(self, session: Session) -> Link:
        if link := self.links.get(session.server):
            return link
        raise RuntimeFaultError("its server has gone")

    def poke(self) -> None:
        for link in self.links.values():
            link.poke()

    async def discover(self) -> None:
        """One round. A slow source delays no other."""
        wanted = any(source.process_names for source in self.sources.values())
        candidates = self._scanner.scan() if wanted else []
        for name, source in self.sources.items():
            if name not in self._searches or self._searches[name].done():
                own = [c for c in candidates if c.name.lstrip(".").startswith(source.process_names)]
                self._searches[name] = self._hub.spawn(
                    f"discovery ({name})", self._search(source, own)
                )

    async def _search(self, source: Source, candidates: list[Candidate]) -> None:
        found = list(await source.find(candidates))
        if found != self._found.get(source.name, []):
            self._found[source.name] = found
            self.align()
            self._hub.wake()

    def align(self) -> None:
        """Open and close links to match the flags, the config and what was last found."""
        options, state = self._options, self._hub.state
        named: dict[str, tuple[Origin, ServerEntry]] = {
            url: ("flag", ServerEntry(url)) for url in options.servers
        }
        named |= {entry.url: ("config", entry) for entry in state.config.servers}
        found = {
            each.url: (self.sources[name], each)
            for name, everything in self._found.items()
            for each in everything
            if isinstance(each, Endpoint)
        }
        # One process under two addresses is one server.
        named_pids = {
            s.info.pid for s in state.servers.values() if s.url in named and s.info and s.in_contact
        }
        twins = {url for url, (_, each) in found.items() if each.pid and each.pid in named_pids}

        for url, (origin, entry) in named.items():
            source, endpoint = found.get(url) or (self._source_for(url), Endpoint(url))
            if source:
                endpoint = replace(endpoint, username=entry.username or endpoint.username)
                consent = entry.allow_plain_http or (
                    options.allow_plain_http and url in options.servers
                )
                self._keep(source, endpoint, origin, consent)
        for url in found.keys() - named.keys() - twins:
            self._keep(*found[url], "found", False)
        for link in list(self.links.values()):
            server = link.server
            if server.url in named or (server.url in found and server.url not in twins):
                continue
            if server.origin != "found" or server.url in twins or not server.in_contact:
                link.close()
                del self.links[server.id]
                roster.remove_server(state, server.id, self._hub.now())
                self.poke()  # another address of the same server may now speak for its sessions

    def _source_for(self, url: str) -> Source | None:
        scheme = url.partition(":")[0]
        able = [source for source in self.sources.values() if scheme in source.schemes]
        return next(
            (source for source in able if source.recognizes(url)), able[0] if able else None
        )

    def _keep(self, source: Source, endpoint: Endpoint, origin: Origin, consent: bool) -> None:
        server_id = f"srv_{crc32(endpoint.url.encode(errors='replace')):08x}"
        link = self.links.get(server_id)
        if link is None:
            server = self._hub.state.servers[server_id] = Server(server_id, endpoint.url)
            link = self.links[server_id] = Link(self._hub, server, source, endpoint)
        elif (link.endpoint, link.allow_plain_http) != (endpoint, consent):
            link.poke()
        link.source, link.endpoint, link.allow_plain_http = source, endpoint, consent
        link.server.origin = origin
