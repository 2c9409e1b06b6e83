"""A real sshd and real agents, seen from the real window."""

import asyncio
import shlex
from contextlib import AsyncExitStack
from pathlib import Path

import pytest
from PySide6.QtWidgets import QPushButton

from tests.hosts.apart import Apart, apart
from tests.hosts.far import far_machine, hosts_config
from tests.hosts.sshd import ssh_to
from tests.live.bed.script import Say, Shell
from tests.runtimes.claude_code.harness import BEDS as CLAUDE_CODE
from tests.runtimes.codex.harness import BEDS as CODEX
from tests.support.qt import on_qt_loop
from tests.support.waiting import eventually
from tests.support.window import supervised_window
from unstick._core.api import requests as r
from unstick._core.model.config import Host
from unstick._hosts.channel import HostError, try_host
from unstick._store.config_file import load_config
from unstick._ui import actions


@pytest.mark.parametrize(
    ("bed", "way"), [(CLAUDE_CODE[0], Apart.by_ssh), (CODEX[0], Apart.by_exec)]
)
@on_qt_loop
async def test_a_far_agent_is_allowed_freed_and_read(tmp_path_factory, bed, way):
    async with AsyncExitStack() as stack:
        far = await stack.enter_async_context(apart(bed, '[limits]\nstall = "3s"\n'))
        config = hosts_config(box=await way(far, tmp_path_factory.mktemp("ssh")))
        person = await stack.enter_async_context(
            supervised_window(tmp_path_factory.mktemp("n"), config, sources=[])
        )
        m, command = person.monitor, "touch allowed && tail -f allowed"
        run = await far("start", (Shell, command), (Say, "I will not watch that file."))
        session = f"box:{run}"

        await person.card(host="box", command=command)
        person.press("N")
        await person.marked()
        person.press("A")

        def named(seen):
            causes = (row["cause"] for row in seen["sessions"] if row["id"] == session)
            return next((each for each in causes if each and each["kind"] == "watching"), None)

        await m.do(r.StopCommand(session, call=(await m.until(named))["call"]))
        await eventually(lambda: far("heard", run, "tail -f allowed"))
        row = await m.session(session, outcome="finished", running=False)
        assert await far("read", "allowed") == "" and not Path(row["directory"]).exists()

        async def is_read():
            messages = (await m.backend.conversation(session))["messages"]
            return "I will not watch that file." in [each["text"] for each in messages]

        await eventually(is_read)
        if way is Apart.by_ssh:
            assert "ssh -t -F" in (await m.do(r.GoTo(session))).message


@pytest.mark.parametrize(
    ("setup", "cause"),
    [
        ({"key": False}, "accepts no key"),
        ({"known": False}, "host key is not known"),
        ({}, "not on its PATH"),
    ],
)
async def test_what_ssh_stumbles_on_is_named(tmp_path, setup, cause):
    command = (*await asyncio.to_thread(ssh_to, tmp_path, **setup), "no-unstick", "relay")
    with pytest.raises(HostError, match=cause):
        await try_host(Host("box", command))
    assert setup.get("known", True) == bool((tmp_path / "known").read_text())


@on_qt_loop
async def test_the_window_saves_a_host_only_once_it_has_answered(tmp_path_factory):
    async with (
        far_machine(tmp_path_factory) as far,
        supervised_window(tmp_path_factory.mktemp("n"), sources=[]) as person,
    ):
        person.window.perform(actions.CONNECT)

        def add():
            buttons = person.window.findChildren(QPushButton)
            return next((b for b in buttons if b.text() == "Add a machine…"), None)

        (await eventually(add)).click()
        dialog, config = await person.dialog(), person.monitor.paths.config
        dialog.name.setCurrentText("box")
        dialog.command.setText("sh -c no-unstick")
        dialog.go.click()
        await eventually(lambda: "not on its PATH" in dialog._problem.text())
        assert load_config(config).hosts == ()

        dialog.command.setText(shlex.join(far.command))
        dialog.go.click()
        await person.monitor.session(host="box")
