"""Starting Unstick updates the plugins that are its own to update."""

import asyncio
import shutil
import subprocess
import sys
from unittest import mock

import pytest

from tests.release.installs import install_released
from tests.support import install_home
from tests.support.install_home import installer
from tests.support.waiting import eventually
from unstick._cli.start_supervisor import supervising
from unstick._install.refresh import refresh
from unstick._store.paths import Paths
from unstick._supervisor.options import Options

PLUGINS = ("claude-code", "codex", "opencode")


home = install_home.home


def refreshed(target):
    changed = refresh(installer(target), Paths.from_environment())
    assert (installer(target).status().state == "installed") is changed
    return changed


@pytest.mark.parametrize("target", PLUGINS)
@pytest.mark.parametrize(
    ("program", "updated"),
    [
        (None, True),
        ("echo 'No module named unstick' >&2; exit 1", True),
        ("echo unstick 0.1.0", False),
    ],
    ids=["deleted", "uninstalled", "still works"],
)
def test_another_copys_plugin_is_taken_over_only_if_it_is_gone(home, target, program, updated):
    other = home / "python"
    if program:
        other.write_text(f"#!/bin/sh\n{program}\n")
        other.chmod(0o755)
    with mock.patch.object(sys, "executable", str(other)):
        install_released(target, home, home / "u")
    assert refreshed(target) is updated


@pytest.mark.parametrize("target", PLUGINS)
def test_nothing_is_installed_unasked_nor_taken_from_another_home(home, target):
    assert not refreshed(target)
    install_released(target, home, home / "everyday")
    assert not refreshed(target)


async def test_starting_updates_them_and_names_the_agents_to_reload(home):
    for target in PLUGINS:
        install_released(target, home, home / "u", timers=True)
    program = shutil.copy(shutil.which("cat"), home / "claude")
    with subprocess.Popen([program], stdin=subprocess.PIPE) as agent:
        async with supervising(Paths.from_environment(), Options(), []) as supervisor:

            async def notices():
                problems = (await supervisor.snapshot())["supervisor"]["problems"]
                return [each for each in problems if "Updated" in each]

            async def all_recorded():
                return len(await supervisor.history(search="install updated")) == len(PLUGINS)

            async def withdrawn():
                return not await notices()

            await eventually(all_recorded)
            [notice] = await eventually(notices)
            assert "/reload-plugins" in notice and str(agent.pid) in notice
            await asyncio.to_thread(agent.communicate)
            await eventually(withdrawn)
    assert {installer(target).status().state for target in PLUGINS} == {"installed"}
    assert "extendable timers" in installer("claude-code").status().detail
