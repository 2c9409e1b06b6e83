"""How OpenCode 2's routes name a session and a directory."""

from urllib.parse import quote

from unstick._runtimes.opencode.client import Query


def session_route(session: str, *rest: str) -> str:
    return "/api/session/" + "/".join(quote(part, safe="") for part in (session, *rest))


def within(directory: str) -> Query:
    """Without it, a list is silently that of the server's own directory."""
    return {"location[directory]": directory}
