"""What a person is shown while an agent may be out of sight."""

import asyncio

from tests.support.monitor import monitor
from tests.support.qt import button, click, on_qt_loop, texts, until
from tests.support.rows import session_row
from tests.support.scripted import ScriptedSource
from tests.support.window import fed_window
from unstick._cli.commands.status import status_lines
from unstick._core.api.requests import GoTo, ReloadConfig
from unstick._store.config_file import load_config

GEMINI = {"label": "Gemini CLI", "pid": 7, "directory": "/x", "advice": "Do so.", "install": None}


async def test_there_is_no_all_clear_until_the_first_search_is_over(tmp_path):
    searched = asyncio.Event()

    class Slow(ScriptedSource):
        async def find(self, candidates):
            await searched.wait()
            return []

    async with monitor(tmp_path, discover=True, sources=[Slow({})]) as m:
        told = list(status_lines(await m.backend.snapshot()))
        assert told[:2] == [
            "Nothing that Unstick can see needs you.",
            "It is still looking for agents.",
        ]
        searched.set()
        await m.until(lambda snapshot: next(status_lines(snapshot)) == "Nothing needs you.")


@on_qt_loop
async def test_an_unwatched_agent_is_gone_to_and_ignored_from_its_banner(tmp_path):
    snapshot = {"unreachable": [GEMINI | {"host": None}], "sessions": [session_row()]}
    async with fed_window(tmp_path, **snapshot) as person:
        notices, config = person.window.context.notices, tmp_path / "config.toml"
        person.backend.state["supervisor"] |= {"config_path": str(config), "searching": True}
        await until(lambda: "still looking for agents" in texts(person.window))
        assert "Nothing needs you." not in texts(person.window)

        click(button(notices, "Go to"))
        await until(lambda: person.backend.submitted == [GoTo("pid=7")])
        click(button(notices, "Ignore…"))
        await person.confirm("Ignore")
        await until(lambda: ReloadConfig() in person.backend.submitted)
        assert load_config(config).ignore == ("Gemini CLI",)

        person.backend.state["unreachable"] = [GEMINI | {"host": "box", "label": "A on box"}]
        await until(lambda: not button(notices, "Go to") and not button(notices, "Ignore…"))
