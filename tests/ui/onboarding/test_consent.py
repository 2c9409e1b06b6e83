"""An install that needs a yes is no part of connecting all, until its own box is ticked."""

from tests.support.install_home import home  # noqa: F401
from tests.support.qt import button, click, on_qt_loop, texts, until
from tests.support.rows import server_row
from tests.support.window import fed_window


@on_qt_loop
async def test_an_experimental_setting_is_asked_about(home, monkeypatch):  # noqa: F811
    monkeypatch.setenv("PATH", str(home))
    servers = [server_row(label="Copilot CLI", install="copilot"), server_row("pi", install="pi")]
    async with fed_window(home / "u", servers=servers) as person:
        await until(lambda: button(person.window, "Install: Copilot CLI extension"))
        view = person.window.connecting
        assert "Turn it on?" in texts(view)
        click(button(view, "Connect"))
        await until(lambda: "unstick uninstall pi" in texts(view) and button(view, "Done"))
        assert not (home / ".copilot").exists()

        button(view, "Install: Copilot CLI extension").click()
        click(await until(lambda: (b := button(view, "Connect them all")) and b.isEnabled() and b))
        await until(lambda: "unstick uninstall copilot" in texts(view))
        assert "true" in (home / ".copilot/settings.json").read_text()
