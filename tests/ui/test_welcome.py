"""The ways out of an empty window."""

from tests.support.qt import button, click, on_qt_loop, texts, until
from tests.support.window import fed_window
from unstick._install import installer


@on_qt_loop
async def test_the_demo_opens_as_a_process_of_its_own(tmp_path, monkeypatch):
    command = ["sh", "-c", 'touch "$0/$1"', str(tmp_path)]
    monkeypatch.setattr(installer, "own_command", lambda: command)
    async with fed_window(tmp_path, servers=[]) as person:
        click(button(person.window, "Open the demo"))
        await until((tmp_path / "demo").exists)


@on_qt_loop
async def test_a_plugin_is_installed_after_it_says_what_it_changes(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("OPENCODE_CONFIG_DIR", str(tmp_path / "agent"))
    plugin = tmp_path / "agent" / "plugins" / "unstick.js"
    async with fed_window(tmp_path, servers=[]) as person:
        click(button(person.window, "Connect agents…"))
        click(button(person.window, "Install another plugin…"))
        await person.pick("OpenCode")
        assert str(plugin) in texts(await person.dialog())
        assert not plugin.exists()
        person.press("Return")
        await until(lambda: "Installed: OpenCode" in texts(person.window))
        assert plugin.exists()
