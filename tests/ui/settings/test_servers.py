"""The backend here only records, so no address in these tests is ever contacted."""

import asyncio

import pytest
from PySide6.QtWidgets import QLineEdit, QWidget

from tests.support.canned import CannedBackend, cells
from tests.support.qt import button, click, on_qt_loop, open_dialog, texts, until
from tests.support.rows import server_row
from unstick._core.api.requests import ReloadConfig, Result, SetPassword
from unstick._core.model.config import ServerEntry
from unstick._store.config_file import load_config
from unstick._ui.onboarding.server_list import ServerList
from unstick._ui.settings.servers import add_server, ask_password

FAR = "http://far.invalid:4096"
CONSENT = "Send it unencrypted all the same"


@pytest.fixture
def window(qtbot):
    made = QWidget()
    qtbot.addWidget(made)
    made.show()
    return made


async def filled(window, flow, *values):
    task = asyncio.ensure_future(flow)
    prompt = await open_dialog(window)
    for edit, value in zip(prompt.findChildren(QLineEdit), values, strict=True):
        edit.setText(value)
    return task, prompt


@pytest.mark.parametrize("url", ["http://127.0.0.1:4096", "https://far.invalid"])
@on_qt_loop
async def test_a_server_is_saved_and_its_password_is_not(window, tmp_path, url):
    backend, path = CannedBackend(), tmp_path / "config.toml"
    typed = f" {url.upper()}/ "
    task, prompt = await filled(window, add_server(backend, path, window), typed, "me", " s3cret")
    assert not button(prompt, CONSENT)
    click(button(prompt, "Add"))
    assert await task
    assert load_config(path).servers == (ServerEntry(url, "me"),)
    assert backend.submitted == [ReloadConfig(), SetPassword(url, " s3cret")]
    assert "s3cret" not in path.read_text()


@pytest.mark.parametrize(
    ("typed", "words"),
    [("4096", "not a server's URL"), ("http://me:pw@x", "no user"), (FAR, "already")],
)
@on_qt_loop
async def test_a_bad_address_keeps_the_prompt_open(window, tmp_path, typed, words):
    backend, path = CannedBackend(), tmp_path / "config.toml"
    path.write_text(f"[[servers]]\nurl = '{FAR}'\n")
    task, prompt = await filled(window, add_server(backend, path, window), typed, "", "")
    click(button(prompt, "Add"))
    assert words in texts(prompt)
    prompt.reject()
    assert not await task and not backend.submitted


@pytest.mark.parametrize("adding", [True, False])
@on_qt_loop
async def test_a_password_goes_over_plain_http_only_with_consent(window, tmp_path, adding):
    backend, path = CannedBackend(), tmp_path / "config.toml"
    if adding:
        task, prompt = await filled(window, add_server(backend, path, window), FAR, "", "pw")
    else:
        task, prompt = await filled(window, ask_password(backend, FAR, path, window), "pw")
    go = button(prompt, "Add" if adding else "Connect")
    click(go)
    assert "plain HTTP" in texts(prompt) and not path.exists() and not backend.submitted
    button(prompt, CONSENT).click()
    click(go)
    assert await task
    assert load_config(path).servers == (ServerEntry(FAR, allow_plain_http=True),)
    assert backend.submitted == [ReloadConfig(), SetPassword(FAR, "pw")]


@on_qt_loop
async def test_a_refused_password_is_told(window, tmp_path):
    backend = CannedBackend()
    backend.result = Result(False, "the password was refused")
    flow = ask_password(backend, "http://127.0.0.1:1", tmp_path / "config.toml", window)
    task, prompt = await filled(window, flow, "pw")
    click(button(prompt, "Connect"))
    await until(lambda: "the password was refused" in texts(window))
    (await open_dialog(window)).reject()
    assert not await task


@on_qt_loop
async def test_only_a_configured_server_can_be_removed(qtbot, tmp_path):
    path = tmp_path / "config.toml"
    path.write_text(f"# mine\n[[servers]]\nurl = '{FAR}'\n")
    lost = server_row("far", url=FAR, origin="config", health="lost", problem="no such host")
    backend = CannedBackend(servers=[server_row(), lost])
    page = ServerList(backend, path)
    qtbot.addWidget(page)
    page.show()
    await until(lambda: cells(page.table))
    page.table.setCurrentIndex(page.table.model().index(0, 0))
    assert not button(page, "Remove…").isEnabled()
    page.table.setCurrentIndex(page.table.model().index(1, 0))
    assert "no such host" in texts(page)
    click(button(page, "Remove…"))
    click(button(await open_dialog(page), "Remove"))
    await until(lambda: backend.submitted == [ReloadConfig()])
    assert not load_config(path).servers and "# mine" in path.read_text()
