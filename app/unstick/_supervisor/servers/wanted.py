"""Decide which servers to be in contact with. `pool` acts on it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from unstick._adapters.interface import Endpoint, Source, Unreachable
from unstick._core.model.config import ServerEntry
from unstick._core.model.state import State
from unstick._supervisor.options import Options

Origin = Literal["flag", "config", "found"]


class Wanted(NamedTuple):
    source: Source
    endpoint: Endpoint
    origin: Origin
    allow_plain_http: bool = False


def wanted_servers(
    options: Options,
    state: State,
    sources: Mapping[str, Source],
    found_by: Mapping[str, Sequence[Endpoint | Unreachable]],
) -> tuple[dict[str, Wanted], set[str]]:
    """By URL; and the found URLs that are only a named server's second address."""
    named: dict[str, tuple[Origin, ServerEntry]] = {
        url: ("flag", ServerEntry(url)) for url in options.servers
    }
    named |= {entry.url: ("config", entry) for entry in state.config.servers}
    found = {
        each.url: (sources[name], each)
        for name, everything in found_by.items()
        for each in everything
        if isinstance(each, Endpoint)
    }
    named_pids = {
        s.info.pid for s in state.servers.values() if s.url in named and s.info and s.in_contact
    }
    twins = {url for url, (_, each) in found.items() if each.pid and each.pid in named_pids}

    wanted = {}
    for url, (origin, entry) in named.items():
        source, endpoint = found.get(url) or (_source_for(url, sources), Endpoint(url))
        if source:
            endpoint = replace(endpoint, username=entry.username or endpoint.username)
            by_flag = options.allow_plain_http and url in options.servers
            wanted[url] = Wanted(source, endpoint, origin, entry.allow_plain_http or by_flag)
    for url in found.keys() - named.keys() - twins:
        wanted[url] = Wanted(*found[url], "found")
    return wanted, twins


def _source_for(url: str, sources: Mapping[str, Source]) -> Source | None:
    scheme = url.partition(":")[0]
    able = [source for source in sources.values() if scheme in source.manifest.schemes]
    return next((source for source in able if source.recognizes(url)), able[0] if able else None)
