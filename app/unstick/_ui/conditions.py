"""What is wrong with the supervisor and the servers, as notices that each carry a remedy."""

from functools import partial

from unstick._core.rows import CONNECTING, ServerRow, UnreachableRow
from unstick._core.text import span
from unstick._ui import wording
from unstick._ui.desk import Desk
from unstick._ui.notices import Notice


def conditions(desk: Desk, now: float) -> list[Notice]:
    picture = desk.picture
    if picture.broken:
        return [Notice("supervisor", picture.broken, "error", dismissible=False)]
    if not (supervisor := picture.supervisor):
        return []
    if not picture.live(now):
        text = (
            f"The supervisor has made no pass for {span(int(now - supervisor['passed_at']))}. "
            "Nothing here is current, and no deadline or rule is being applied."
        )
        return [Notice("supervisor", text, "error", dismissible=False)]
    return [
        *(
            Notice(problem, wording.sentence(problem), "warning")
            for problem in supervisor["problems"]
        ),
        *(
            _of_server(desk, server)
            for server in picture.servers
            if server["problem"] not in ("", CONNECTING)
        ),
        *(_of_unreachable(desk, agent) for agent in picture.unreachable),
    ]


def _of_server(desk: Desk, server: ServerRow) -> Notice:
    health, key = server["health"], f"{server['id']} {server['health']}"
    name = f"{server['label']} at {server['url']}" if server["label"] else server["url"]
    text = f"{name}{'' if health == 'connected' else f' is {health}'}: {server['problem']}"
    if health == "unauthorized":
        ask = partial(desk.ask_password, server["url"])
        return Notice(key, text, "error", "Password…", lambda: desk.tasks.start(ask()))
    if health == "lost":
        servers = partial(desk.open_settings, "servers")
        return Notice(key, text, "error", "Servers…", lambda: desk.tasks.start(servers()))
    return _offering(desk, key, text, server["install"])


def _of_unreachable(desk: Desk, agent: UnreachableRow) -> Notice:
    where = f" in {wording.project(agent['directory'])}" if agent["directory"] else ""
    text = f"{agent['label']}{where} (pid {agent['pid']}) cannot be reached: {agent['advice']}"
    return _offering(desk, f"unreachable {agent['pid']}", text, agent["install"])


def _offering(desk: Desk, key: str, text: str, target: str | None) -> Notice:
    if target is None:
        return Notice(key, text, "warning")
    install = partial(desk.offer_install, target)
    return Notice(key, text, "warning", "Install…", lambda: desk.tasks.start(install()))
