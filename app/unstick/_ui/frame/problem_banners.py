"""What is wrong with the supervisor and the servers, as notices that each carry a remedy."""

from dataclasses import replace
from functools import partial

from unstick._core.api import figures
from unstick._core.api.awake import awake_words
from unstick._core.api.needs_you import stands_for_host
from unstick._core.api.rows import CONNECTING, HostRow, ServerRow, UnreachableRow
from unstick._core.text import span
from unstick._ui import actions
from unstick._ui.context import Context
from unstick._ui.frame.notices import Notice
from unstick._ui.frame.unreachable_buttons import buttons_for


def conditions(context: Context, now: float) -> list[Notice]:
    view_model = context.view_model
    if view_model.broken:
        return [Notice("supervisor", view_model.broken, "error", dismissible=False)]
    if not (supervisor := view_model.supervisor):
        return []
    if not view_model.live(now):
        text = (
            f"The supervisor has made no pass for {span(int(now - supervisor['passed_at']))}. "
            "Nothing here is current, and no deadline or rule is being applied."
        )
        return [Notice("supervisor", text, "error", dismissible=False)]
    away = supervisor["away"]
    sleepy = away and away["awake"] == "unavailable"
    return [
        *([Notice("awake", awake_words(away), "warning")] if away and sleepy else []),
        *(
            _of_away_host(context, host)
            for host in supervisor["hosts"]
            if host["away"] and not away
        ),
        *(
            _offering(context, problem, "", figures.sentence(problem), None)
            for problem in supervisor["problems"]
        ),
        *(
            _of_server(context, server)
            for server in view_model.running_servers
            if server["problem"] not in ("", CONNECTING)
        ),
        *(of_unreachable(context, agent) for agent in view_model.unreachable),
    ]


def _of_away_host(context: Context, host: HostRow) -> Notice:
    """It may have missed Back, and would go on deciding asks for a person who is here."""
    text = f"Away is on at {host['name']}, so its asks do not wait for you."
    end = partial(context.perform, actions.COME_BACK)
    return Notice(f"away {host['name']}", text, "warning", "End it", end)


def _of_server(context: Context, server: ServerRow) -> Notice:
    health, key = server["health"], f"{server['id']} {server['health']}"
    if stands_for_host(server):
        text = f"{server['label']} is out of contact: {server['problem']}"
        return Notice(key, text, "error", "Machines…", lambda: context.perform(actions.CONNECT))
    name = f"{server['label']} at {server['url']}" if server["label"] else server["url"]
    about = f"{name}{'' if health == 'connected' else f' is {health}'}: "
    text = about + server["problem"]
    if health == "unauthorized":
        ask = partial(context.ask_password, server["url"])
        return Notice(key, text, "error", "Password…", lambda: context.tasks.start(ask()))
    if health == "lost":
        return Notice(key, text, "error", "Servers…", lambda: context.perform(actions.CONNECT))
    return _offering(context, key, about, server["problem"], server["install"])


def of_unreachable(context: Context, agent: UnreachableRow) -> Notice:
    where = f" in {figures.project(agent['directory'])}" if agent["directory"] else ""
    about = f"{agent['label']}{where} (pid {agent['pid']}) cannot be reached: "
    key = f"unreachable {agent['pid']}"
    notice = _offering(context, key, about, agent["advice"], agent["install"])
    return replace(notice, also=buttons_for(context, agent))


def _offering(context: Context, key: str, about: str, text: str, target: str | None) -> Notice:
    advice = context.advise(text, target)
    if advice.install is None:
        return Notice(key, about + advice.text, "warning")
    install = partial(context.offer_install, advice.install)
    return Notice(key, about + text, "warning", "Install…", lambda: context.tasks.start(install()))
