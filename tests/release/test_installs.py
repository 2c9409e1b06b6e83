"""What the release installed is known as Unstick's: it is updated and removed, never refused."""

import pytest

from tests.release.installs import TARGETS, install_released
from tests.support import install_home
from tests.support.install_home import installer
from unstick._install.autostart import autostart_enabled

home = install_home.home


@pytest.mark.parametrize("updated", [False, True], ids=["as it was", "updated"])
@pytest.mark.parametrize("target", TARGETS)
def test_an_install_is_recognised_and_leaves_nothing_when_removed(home, target, updated):
    assert install_released(target, home, home / "u")
    assert installer(target).status().state != "missing"
    if updated:
        installer(target).install()
        assert installer(target).status().state == "installed"

    installer(target).uninstall()

    assert [path for path in home.rglob("*") if path.is_file()] == []


def test_the_folders_that_were_made_for_opencodes_plugin_go_with_it(home):
    install_released("opencode", home, home / "u")

    installer("opencode").uninstall()

    assert not (home / ".config").exists()


@pytest.mark.parametrize("timers", [False, True])
def test_an_update_keeps_the_choice_of_timers(home, timers):
    install_released("claude-code", home, home / "u", timers=timers)

    installer("claude-code").install()

    assert ("extendable timers" in installer("claude-code").status().detail) is timers


def test_starting_at_login_stays_on(home):
    install_released("desktop", home, home / "u")

    assert autostart_enabled()
