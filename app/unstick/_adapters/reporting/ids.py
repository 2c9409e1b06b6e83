"""The ids that Unstick shows for a reporter's sessions and asks."""

import re
from hashlib import sha256
from math import inf

import msgspec

from unstick._adapters.reporting.reports import AnyAsk, Session

_ODD = re.compile(r"[^A-Za-z0-9_.:/-]")
_ESCAPED = re.compile(r"%([0-9a-f]+)%")


class Ids:
    def __init__(self, instance: str, *, keep_from: float = inf) -> None:
        """A session id of `keep_from` characters or more stays as it is: it is an agent's own."""
        self.tag = _digest(instance)[:12]  # the instance is never shown, so none can borrow it
        self._keep_from = keep_from

    def session(self, own: str) -> str:
        plain = _ODD.sub(lambda odd: f"%{ord(odd[0]):x}%", own)  # an id is printed and typed
        kept = len(own) >= self._keep_from and plain == own
        return own if kept else f"{plain}@{self.tag}"

    def rename(self, session: Session) -> None:
        """Replace each session id in a report by the one that is shown."""
        session.id = self.session(session.id)
        session.parent = session.parent and self.session(session.parent)
        for call in session.calls:
            call.child = call.child and self.session(call.child)

    def own_session(self, shown: str) -> str:
        return _ESCAPED.sub(lambda odd: chr(int(odd[1], 16)), shown.removesuffix(f"@{self.tag}"))

    def ask(self, session: str, directory: str, ask: AnyAsk) -> str:
        """It covers all that the ask says, so a decision cannot reach one that has changed."""
        return f"ask_{_digest([session, directory, msgspec.to_builtins(ask)])}@{self.tag}"


def _digest(value: object) -> str:
    return sha256(str(value).encode(errors="surrogatepass")).hexdigest()[:16]
