"""The checks behind `unstick doctor`."""

import asyncio
import os
import platform
import shlex
import sys
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.util import find_spec
from typing import Literal

import psutil

from unstick import __version__
from unstick._cli.doctor_versions import old_programs, old_server
from unstick._control.client import RemoteBackend
from unstick._control.lock import BusyError, held
from unstick._core.api.backend import BackendError
from unstick._core.api.rows import STALE_AFTER, ServerRow, Snapshot
from unstick._core.model.config import Config, Host
from unstick._core.text import span
from unstick._hosts.channel import HostError, try_host
from unstick._install.launch_environment import differences
from unstick._notify.desktop import notification_problem
from unstick._platform import local_sockets
from unstick._platform.system import describe, is_macos
from unstick._runtimes.registry import all_installers, all_sources, folder_variables, manifests
from unstick._store.config_file import ConfigError, load_config
from unstick._store.journal import Journal, JournalError
from unstick._store.paths import Paths
from unstick._supervisor.options import Options
from unstick._supervisor.servers.probe_once import PATIENCE, Survey, survey
from unstick._ui.display_check import display_problem

Level = Literal["ok", "note", "warning", "problem"]


@dataclass(frozen=True, slots=True)
class Finding:
    level: Level
    topic: str
    text: str
    fix: str = ""  # empty where the text already says what to do


async def examine(paths: Paths, options: Options) -> list[Finding]:
    system = f"Python {platform.python_version()}, {describe()}"
    config, about_config = _config(paths)
    snapshot, about_supervisor = await _supervisor(paths)
    found, notifications, hosts, outdated = await asyncio.gather(
        _look(paths, config, options, snapshot),
        _notifications(config),
        asyncio.gather(*map(_host, config.hosts)),
        old_programs(manifests()),
    )
    installs = list(_installs(paths))
    return [
        Finding("ok", "version", f"Unstick {__version__} on {system}"),
        about_config,
        _journal(paths),
        about_supervisor,
        *_folders(snapshot),
        *hosts,
        *(
            Finding("warning", "supervisor", problem)
            for problem in found.problems
            if problem not in (notifications.text, about_config.text)
        ),
        *(Finding("warning", "agent", text) for text in outdated),
        *_agents(found, {each.topic for each in installs if each.level == "ok"}),
        _passwords(),
        *installs,
        _display(),
        notifications,
        *_away(config),
    ]


def _config(paths: Paths) -> tuple[Config, Finding]:
    try:
        config = load_config(paths.config)
    except ConfigError as error:
        fix = "correct the file, or move it away to use the defaults"
        return Config(), Finding("problem", "config", str(error), fix)
    if not paths.config.exists():
        return config, Finding("ok", "config", f"the defaults; there is no {paths.config}")
    enforce = "enforced" if config.enforce else "not enforced"
    summary = f"deadlines {enforce}, policy {config.asks.policy}, rules: {len(config.asks.rules)}"
    return config, Finding("ok", "config", f"{paths.config}: {summary}")


async def _host(host: Host) -> Finding:
    try:
        version = await try_host(host)
    except HostError as error:
        return Finding("problem", "host", f"{host.name}: {error}")
    return Finding("ok", "host", f"{host.name} answers, with Unstick {version}")


def _journal(paths: Paths) -> Finding:
    if not os.path.exists(paths.journal):  # noqa: PTH110 - false, not an error, if out of reach
        return Finding("ok", "journal", f"nothing recorded yet; it will be {paths.journal}")
    try:
        Journal(paths.journal).close()
    except JournalError as error:
        return Finding("problem", "journal", str(error))
    return Finding("ok", "journal", str(paths.journal))


async def _supervisor(paths: Paths) -> tuple[Snapshot | None, Finding]:
    elsewhere = "set UNSTICK_HOME to a short path that you can write to"
    restart = "end that Unstick process and start it again"
    if not local_sockets.fits(paths.socket):
        text = f"{paths.socket} is too long a path for a socket"
        return None, Finding("problem", "supervisor", text, elsewhere)
    try:
        async with RemoteBackend(paths) as backend:
            snapshot = await backend.snapshot()
    except BackendError as silence:
        try:
            with held(paths, "supervisor"):
                text = "not running; start `unstick` or `unstick watch`"
                return None, Finding("note", "supervisor", text)
        except BusyError:
            return None, Finding("problem", "supervisor", str(silence), restart)
        except BackendError as error:
            return None, Finding("problem", "supervisor", str(error), elsewhere)
    about = snapshot["supervisor"]
    if (age := time.time() - about["passed_at"]) > STALE_AFTER:
        text = f"process {about['pid']} stopped checking sessions {span(age)} ago"
        return None, Finding("problem", "supervisor", text, restart)
    if about["demo"]:
        return None, Finding("note", "supervisor", f"only the demo runs (process {about['pid']})")
    return snapshot, Finding("ok", "supervisor", f"running as process {about['pid']}")


def _folders(snapshot: Snapshot | None) -> Iterator[Finding]:
    """The running Unstick may have been started without this shell's variables."""
    with suppress(psutil.Error):
        there = psutil.Process(snapshot["supervisor"]["pid"]).environ() if snapshot else None
        if there is not None and (differing := differences(there, folder_variables())):
            text = f"the running Unstick uses other folders, and may miss agents: {differing}"
            fix = "quit it, run `unstick install desktop` in this shell, and start it again"
            yield Finding("warning", "folders", text, fix)


async def _look(paths: Paths, config: Config, options: Options, seen: Snapshot | None) -> Survey:
    """A running supervisor knows best: it has its own flags and passwords, and hears from hooks."""
    if seen is None:
        return await survey(config, options, all_sources(paths))
    others = set(options.servers) - {server["url"] for server in seen["servers"]}
    only_those = replace(options, servers=tuple(others), discover=False)
    more = await survey(Config(), only_those, all_sources(paths))
    problems = [*seen["supervisor"]["problems"], *more.problems]
    return Survey([*seen["servers"], *more.servers], seen["unreachable"], problems)


def _agents(found: Survey, installed: Collection[str]) -> Iterator[Finding]:
    yield from (_server(server, installed) for server in found.servers)
    for agent in found.unreachable:
        text = f"{agent['label']} (process {agent['pid']}, {agent['directory']}) cannot be reached"
        yield Finding("warning", "agent", text, agent["advice"])
    if not found.servers and not found.unreachable:
        text = "none found; start an agent, or name a server with --server URL"
        yield Finding("note", "agent", text)


def _server(server: ServerRow, installed: Collection[str]) -> Finding:
    name = f"{server['label'] or 'the server'} at {server['url']}"
    if server["version"]:
        name += f", version {server['version']}"
    problem = server["problem"]
    if server["health"] == "unauthorized":
        fix = f"type its password in the window, or set {_password_variables()[0]} for Unstick"
        return Finding("problem", "agent", f"{name}: {problem}", fix)
    if too_old := old_server(manifests(), server):
        level: Level = "problem" if server["health"] == "lost" else "warning"
        return Finding(level, "agent", f"{name}: {too_old}")
    if server["health"] == "lost":
        if problem == "connecting":
            problem = f"no answer within {span(PATIENCE)}"
        fix = {
            "flag": "start the server, or correct its --server URL",
            "config": "start the server, or correct its [[servers]] entry in the config",
            "found": "restart that agent",
        }[server["origin"]]
        return Finding("problem", "agent", f"{name}: {problem}", fix)
    if problem:
        return Finding("warning", "agent", f"{name}: {problem}")
    more = f"; `unstick install {server['install']}` adds controls" if server["install"] else ""
    if server["install"] in installed:
        more = "; if its plugin's controls are missing once it has run a session, restart it"
    return Finding("ok", "agent", f"{name}: connected{more}")


def _password_variables() -> list[str]:
    return [name for manifest in manifests() for name in manifest.password_variables]


def _passwords() -> Finding:
    import keyring
    from keyring.backends import fail, null

    given = "".join(f"; {name} is set" for name in _password_variables() if os.environ.get(name))
    if isinstance(keyring.get_keyring(), fail.Keyring | null.Keyring):
        text = "there is no keyring, so a typed password lasts until Unstick stops"
        return Finding("note", "passwords", text + given)
    return Finding("ok", "passwords", f"typed passwords go to the system keyring{given}")


def _installs(paths: Paths) -> Iterator[Finding]:
    for target, installer in all_installers(paths).items():
        status, command = installer.status(), f"`unstick install {target}`"
        if status.blocked:
            yield Finding("warning", target, f"{status.state}: {status.detail}")
        elif status.state == "installed":
            yield Finding("ok", target, f"installed: {status.detail}")
        elif status.state == "outdated":
            yield Finding("warning", target, f"outdated: {status.detail}", f"run {command}")
        else:
            yield Finding("note", target, f"not installed; {command} adds it")


def _display() -> Finding:
    if problem := display_problem():
        return Finding("warning", "display", problem)
    return Finding("ok", "display", "the window can open")


async def _notifications(config: Config) -> Finding:
    if not config.notify.desktop:
        return Finding("note", "notifications", "switched off by notify.desktop")
    if problem := await notification_problem():
        return Finding("warning", "notifications", problem)
    if is_macos():
        return Finding("note", "notifications", "`unstick doctor --self-test` sends one to try")
    return Finding("ok", "notifications", "the desktop can show them")


def _away(config: Config) -> Iterator[Finding]:
    if config.notify.urls and not find_spec("apprise"):
        fix = f"run `{shlex.quote(sys.executable)} -m pip install apprise`"
        yield Finding("problem", "notifications", "notify.urls needs Apprise", fix)
