"""Real OpenCode with the companion plugin installed, and ways to see what came of it."""

import os
from contextlib import suppress
from unittest import mock

import httpx
import psutil

from tests.live.bed.loopback import wait_for
from tests.live.bed.script import strings_in
from unstick._install.opencode import OpenCodeInstaller
from unstick._runtimes.opencode.companion.sockets import socket_of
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
            if marker in " ".join(process.cmdline()) and process.cwd() == str(agent.project):
                found.append(process)
    return found


def plugin_client(agent, pid=None) -> httpx.Client:
    paths = Paths.under(agent.unstick_home)
    path = wait_for(lambda: socket_of(paths, pid or agent.process.pid), what="the plugin's socket")
    transport = httpx.HTTPTransport(uds=str(path), verify=False)
    return httpx.Client(transport=transport, base_url="http://plugin", timeout=60)


def held_calls(agent) -> list[dict]:
    with plugin_client(agent) as client:
        return client.get("/unstick/calls").json()["calls"]
