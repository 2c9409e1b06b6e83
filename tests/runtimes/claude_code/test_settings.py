import json
from pathlib import Path

import pytest

from unstick._runtimes.claude_code import settings
from unstick._runtimes.claude_code.install import ClaudeCodeInstaller
from unstick._runtimes.claude_code.settings import plugin_blocker
from unstick._store.paths import Paths

OFF, ON = {"disableAllHooks": True}, {"disableAllHooks": False}
FOLDER = {"source": "skills-dir"}
MODS = {"pluginConfigs": {"guard": {"options": {"allowManagedModsOnly": True}}}}


@pytest.fixture(autouse=True)
def managed(tmp_path, monkeypatch):
    monkeypatch.setattr(settings, "managed_folder", lambda: tmp_path / "etc")


@pytest.mark.parametrize(
    ("files", "arguments", "named"),
    [
        ({}, [], ""),
        ({"user/settings.json": OFF}, [], "disableAllHooks in {}/user/settings.json"),
        ({"shop/.claude/settings.json": OFF}, [], "disableAllHooks in {}/shop/.claude"),
        ({"user/settings.json": OFF, "shop/.claude/settings.local.json": ON}, [], ""),
        ({"user/settings.json": {"enabledPlugins": {"unstick@skills-dir": False}}}, [], "enabled"),
        ({"user/settings.json": ["no", "table"]}, [], ""),
        ({"etc/managed-settings.json": {"cleanupPeriodDays": 30}}, [], ""),
        ({"etc/managed-settings.json": {"allowManagedHooksOnly": True}}, [], "allowManagedHooks"),
        ({"etc/managed-settings.d/10.json": MODS}, [], "allowManagedModsOnly"),
        ({"etc/managed-settings.json": {"strictKnownMarketplaces": [FOLDER]}}, [], ""),
        ({"etc/managed-settings.json": {"blockedMarketplaces": [FOLDER]}}, [], "blockedMarket"),
        ({"etc/managed-settings.json": {"strictPluginOnlyCustomization": ["mcp"]}}, [], ""),
        ({}, ["--setting-sources="], "--setting-sources"),
        ({}, ["--setting-sources", "project,user"], ""),
        ({}, ["--bare"], "--bare"),
        ({}, [f"--settings={json.dumps(OFF)}"], "disableAllHooks in --settings"),
        ({"shop/own.json": OFF}, ["--settings", "own.json"], "disableAllHooks in --settings"),
    ],
)
def test_the_setting_that_keeps_the_plugin_off_is_named(tmp_path, files, arguments, named):
    for name, values in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(json.dumps(values), encoding="utf-8-sig")

    blocker = plugin_blocker(tmp_path / "user", tmp_path / "shop", ["claude", *arguments])

    assert blocker.startswith(named.format(tmp_path))
    assert bool(blocker) == bool(named)


def test_the_installer_does_not_advise_a_reload_that_cannot_help(tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path))
    (tmp_path / "settings.json").write_text(json.dumps(OFF))
    installer = ClaudeCodeInstaller(Paths.under(Path("/srv/unstick")))

    assert "disableAllHooks" in installer.install()[-1]
    assert "disableAllHooks" in installer.status().detail
