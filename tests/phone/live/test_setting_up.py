"""`unstick phone` and the Settings page, against the real ntfy server."""

import asyncio

import pytest
from click.testing import CliRunner

from tests.phone.live.ntfy_server import NtfyServer
from tests.support.canned import CannedBackend
from tests.support.qt import button, click, on_qt_loop, texts, until
from tests.support.waiting import eventually
from unstick._cli.commands.phone import phone
from unstick._core.model.config import Config
from unstick._store.config_file import load_config
from unstick._ui.settings.phone_page import PhonePage


@pytest.fixture(autouse=True)
def keyring(monkeypatch):
    kept = {}
    monkeypatch.setattr("keyring.get_password", lambda _, name: kept.get(name))
    monkeypatch.setattr("keyring.set_password", lambda _, name, word: kept.update({name: word}))
    return kept


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setenv("UNSTICK_HOME", str(tmp_path))
    (tmp_path / "config.toml").write_text("# Mine.\n")
    return tmp_path / "config.toml"


def run(*arguments, typed=None):
    return CliRunner().invoke(phone, arguments, input=typed, catch_exceptions=False)


async def test_setup_proves_the_round_trip_on_a_server_with_accounts(path, keyring):
    with NtfyServer(path.parent, accounts=True) as ntfy:
        refused = await asyncio.to_thread(run, "setup", typed=f" {ntfy.url}/ \n")
        assert refused.exit_code == 1
        assert "wants an access token" in refused.output
        topic = load_config(path).phone.topic

        arguments = ("setup", "--server", ntfy.url, "--token", "--allow")
        setup = asyncio.create_task(asyncio.to_thread(run, *arguments, typed=f"{ntfy.token}\n"))
        await eventually(lambda: setup.done() or ntfy.showing(topic), 90)
        assert not setup.done(), setup.result().output
        await ntfy.press(await ntfy.shown(topic, button="It works"), "It works")
        done = await setup
        assert done.exit_code == 0
        for words in (topic, "▀", "can read commands, approve them", "the phone works"):
            assert words in done.output
        assert list(keyring.values()) == [ntfy.token]
        assert ntfy.token not in path.read_text() + done.output

        unpressed = await asyncio.to_thread(run, "test", "--wait", "200ms")
        assert unpressed.exit_code == 1
        assert "No press arrived" in unpressed.output
        assert [x["message"] for x in await ntfy.showing(topic)] == ["Your answer reached Unstick."]


def test_the_topic_is_new_for_a_new_server_or_on_request_and_is_kept_private(path):
    def topic(server, *flags):
        assert run("setup", "--no-test", "--server", server, *flags).exit_code == 0
        return load_config(path).phone.topic

    first = topic("https://one.test")
    assert topic("https://ONE.test/") == first
    assert len({first, topic("https://one.test", "--new-topic"), topic("https://two.test")}) == 3
    assert path.stat().st_mode & 0o777 == 0o600
    assert path.read_text().startswith("# Mine.\n")
    assert not load_config(path).phone.allow
    assert run("off").exit_code == 0
    assert "no phone is set up" in run("test").output


@pytest.mark.parametrize(
    ("server", "token", "told"),
    [
        ("one.test", "tk_dummy", "Give the address"),
        ("https://me:tk_dummy@one.test", "tk_dummy", "no user or password"),
        ("http://one.test", "tk_dummy", "unencrypted"),
        ("https://one.test", "tk_dummy é", "one word"),
    ],
)
def test_bad_input_saves_nothing(path, keyring, server, token, told):
    result = run("setup", "--no-test", "--token", "--server", server, typed=f"{token}\n")
    assert (result.exit_code, path.read_text(), keyring) == (2, "# Mine.\n", {})
    assert told in result.output
    assert "tk_dummy" not in result.output


@on_qt_loop
async def test_the_settings_page_sets_up_tests_and_turns_off(qtbot, path):
    page = PhonePage(CannedBackend(), Config(), path)
    qtbot.addWidget(page)
    page.show()

    def says(words):
        return until(lambda: words in texts(page), 90)

    assert not button(page, "Send a test").isEnabled()
    click(button(page, "Set up"))
    await says("Give the address of an ntfy server")
    with NtfyServer(path.parent) as ntfy:
        page.server.setText(ntfy.url)
        click(button(page, "Set up"))
        await until(page.code.isVisible)
        topic = load_config(path).phone.topic
        await says(topic)
        await says("approve nothing")
        assert not page.code.pixmap().isNull()

        click(button(page, "Send a test"))
        await ntfy.press(await ntfy.shown(topic, button="It works"), "It works")
        await says("the phone works")
    button(page, "Show commands, and offer Allow once").click()
    await says("approve them")
    click(button(page, "Turn off"))
    await eventually(lambda: not page.code.isVisible())
    assert not load_config(path).phone.set_up
