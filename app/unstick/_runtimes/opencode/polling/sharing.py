"""Which servers have run a session. One user's servers share a database, and all list it."""

from unstick._runtimes.opencode.schema import BySession

Runners = BySession[list[str]]  # the servers' URLs; the one that began a turn last comes last


class Share:
    """One server's view of the `Runners`."""

    def __init__(self, runners: Runners, url: str) -> None:
        self._runners = runners
        self._url = url

    def claim(self, session: str) -> None:
        self._runners[session] = [*self._others(session), self._url]

    def release(self) -> None:
        for urls in self._runners.values():
            if self._url in urls:
                urls.remove(self._url)

    def ran_here(self, session: str) -> bool:
        return self._url in self._runners.get(session, ())

    def ran_elsewhere(self, session: str) -> bool:
        return bool(self._others(session))

    def last_ran_elsewhere(self, session: str) -> bool:
        return (self._runners.get(session) or [self._url])[-1] != self._url

    def _others(self, session: str) -> list[str]:
        return [url for url in self._runners.get(session, ()) if url != self._url]
