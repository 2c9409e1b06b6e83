"""Real OpenCode with the plugin installed, and ways to see what came of it."""

import json
import os
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from unittest import mock

import httpx
import psutil

from tests.live.bed.script import strings_in
from tests.support.loopback import wait_for
from tests.support.monitor import monitor
from unstick._runtimes.opencode.install import OpenCodeInstaller
from unstick._runtimes.opencode.via_plugin.sockets import socket_of
from unstick._store.paths import Paths


def install_plugin(agent):
    """A bed's `prepare`: install into its scratch home."""
    with mock.patch.dict(os.environ, agent.env, clear=True):
        OpenCodeInstaller(Paths.from_environment()).install()


def result_of(script, index=0) -> str:
    """Wait for what the model was told after the call that it made in request `index`."""
    wait_for(lambda: len(script.requests) > index + 1, what="the call's result")
    messages = script.requests[index + 1]["messages"]
    asked = max(i for i, message in enumerate(messages) if message["role"] == "assistant")
    return "\n".join(strings_in([message["content"] for message in messages[asked + 1 :]]))


def running(agent, marker: str) -> list[psutil.Process]:
    """The agent's commands with `marker` in their command line, orphaned ones included."""
    found = []
    for process in psutil.process_iter():  # tests/isolate hides all processes but the tests' own
        with suppress(psutil.Error):
            if marker in " ".join(process.cmdline()) and process.cwd().startswith(str(agent.root)):
                found.append(process)
    return found


def plugin_client(agent, pid=None) -> httpx.Client:
    paths = Paths.under(agent.unstick_home)
    path = wait_for(lambda: socket_of(paths, pid or agent.process.pid), what="the plugin's socket")
    transport = httpx.HTTPTransport(uds=str(path), verify=False)
    return httpx.Client(transport=transport, base_url="http://plugin", timeout=60)


def held_calls(agent) -> list[dict]:
    """Those of this test's runs. An earlier test's may still be on their way out."""
    with plugin_client(agent) as client:
        calls = client.get("/unstick/calls").json()["calls"]
    return [call for call in calls if call["session"] in {run.id for run in agent.runs}]


def project_with(agent, name: str, config: dict) -> Path:
    """Another directory, with an OpenCode config of its own."""
    directory = agent.root / name
    directory.mkdir(exist_ok=True)
    (directory / "opencode.json").write_text(json.dumps(config))
    return directory


def offered(script) -> dict:
    """The tools in the script's first request, each with its schema."""
    tools = (tool["function"] for tool in script.requests[0]["tools"])
    return {tool["name"]: tool["parameters"] for tool in tools}


async def plugin_in_touch(m):
    await m.until(lambda s: any("extend_command" in row["abilities"] for row in s["servers"]))


@asynccontextmanager
async def watched(agent, config=""):
    """A supervisor that has reached the agent's plugin."""
    async with monitor(agent.unstick_home, config=config, **agent.monitor_options()) as m:
        await plugin_in_touch(m)
        yield m


async def deadline_of(m, session: str, **wanted) -> dict:
    """Wait until the session's next deadline has these values."""

    def find(snapshot):
        found = (row["deadline"] for row in snapshot["sessions"] if row["id"] == session)
        return next((d for d in found if d and wanted.items() <= d.items()), None)

    find.__doc__ = f"a deadline of {session} with {wanted}"
    return await m.until(find)
