"""The experimental setting is turned on only with a yes, and is put back as it was."""

import os
import pty
import subprocess

import pytest

from tests.support.install_home import home, installer  # noqa: F401
from tests.support.monitor import UNSTICK
from unstick._install.installer import InstallError
from unstick._install.refresh import refresh
from unstick._runtimes.copilot import settings
from unstick._store.paths import Paths


@pytest.fixture
def config(home):  # noqa: F811
    return home / ".copilot"


def everything(config):
    return {path: path.is_file() and path.read_bytes() for path in config.parent.rglob("*")}


def save(config, content):
    config.mkdir(exist_ok=True)
    (config / "settings.json").write_bytes(content)


@pytest.mark.parametrize(
    "own",
    [
        None,
        b"",
        b"{}",
        b"// nothing yet",
        b'\xef\xbb\xbf{\r\n\t"theme": "dark",\r\n}\r\n',
        b'/* {"experimental": true} */ { // mine\n "url": "http://x", "a": {"experimental": 1}}',
        b'{"model": "m", "experimental" : false /* too wild */}',
        b'{"experimental": true}',
    ],
)
def test_a_persons_files_are_left_byte_for_byte(config, own):
    if own is not None:
        save(config, own)
    before, others = everything(config), settings.read(config)

    assert installer("copilot").install(dry_run=True)
    assert everything(config) == before
    assert installer("copilot").install_agreed()
    assert settings.read(config) == others | {"experimental": True}
    assert (installer("copilot").status().blocked, installer("copilot").install()) == ("", [])
    assert installer("copilot").uninstall()
    assert (everything(config), installer("copilot").uninstall()) == (before, [])


@pytest.mark.parametrize(
    ("edited", "left"),
    [
        (b'{\n  "experimental": true,\n  "a": 2\n}', b'{\n  "a": 2\n}'),
        (b'{"a":2,"experimental":true}', b'{"a":2,"experimental":false}'),
    ],
)
def test_what_was_changed_since_is_kept(config, edited, left):
    save(config, b'{\n  "a": 1\n}')
    installer("copilot --experimental").install()
    save(config, edited)

    installer("copilot").uninstall()

    assert (config / "settings.json").read_bytes() == left


@pytest.mark.parametrize(("typed", "code"), [(b"y\n", 0), (b"\n", 1), (None, 1)])
def test_the_command_asks_and_takes_nothing_but_a_yes(config, typed, code):
    keyboard, terminal = pty.openpty()
    with os.fdopen(keyboard, "wb", buffering=0) as keys, os.fdopen(terminal) as stdin:
        keys.write(typed or b"")
        ran = subprocess.run(
            [*UNSTICK, "install", "copilot"],
            stdin=stdin if typed else subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )

    assert (ran.returncode, "Turn it on?" in ran.stdout) == (code, bool(typed))
    assert config.exists() == settings.is_experimental(config) == (code == 0)


@pytest.mark.parametrize("broken", [b'{"a": ', b"[]", b"\xff", b'{"experimental": "yes"}'])
def test_settings_that_cannot_be_read_are_named_and_nothing_changes(config, broken):
    save(config, broken)
    before = everything(config)

    with pytest.raises(InstallError, match=r"cannot read .*settings\.json"):
        installer("copilot --experimental").install()
    assert everything(config) == before


def test_an_update_leaves_the_setting_off_and_the_advice_names_it(config):
    installer("copilot --experimental").install()
    save(config, b"{}")
    (config / "extensions/unstick/link.js").write_text("// older")

    assert refresh(installer("copilot"), Paths.from_environment())

    assert (config / "settings.json").read_bytes() == b"{}"
    assert "experimental setting is off" in installer("copilot").status().blocked
    assert settings.why_no_extension(config, ()) is settings.NOT_EXPERIMENTAL
