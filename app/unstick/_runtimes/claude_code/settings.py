"""Which of Claude Code's settings, if any, keeps Unstick's plugin from loading."""

import json
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from unstick._platform.system import is_macos

_LARGEST = 2**20
_PLUGIN = "unstick@skills-dir"
_PROJECT_FILES = (".claude/settings.local.json", ".claude/settings.json")
_FLAGS = ("--bare", "--safe-mode")
_MANAGED_SWITCHES = ("disableAllHooks", "allowManagedHooksOnly", "allowManagedModsOnly")


def managed_folder() -> Path:
    return Path("/Library/Application Support/ClaudeCode" if is_macos() else "/etc/claude-code")


def plugin_blocker(config: Path, project: Path | None = None, arguments: Sequence[str] = ()) -> str:
    """In words for the person; empty if nothing that can be read here does."""
    managed = managed_folder()
    for file in (managed / "managed-settings.json", *managed.glob("managed-settings.d/*.json")):
        policy = _read(file)
        # A built-in plugin's options, such as allowManagedModsOnly, are under pluginConfigs.
        for values in (policy, *_options(policy)):
            for key in _MANAGED_SWITCHES:
                if values.get(key) is True:
                    return f"{key} in {file} keeps Unstick's plugin off: ask your administrator"
        if key := _forbids_the_plugin(policy):
            return f"{key} in {file} keeps Unstick's plugin off: ask your administrator"
    sources = dict(pairwise(words_of(arguments))).get("--setting-sources", "user")
    if "user" not in map(str.strip, sources.split(",")):
        folder = config / "skills" / "unstick"
        return (
            "--setting-sources without `user` keeps Unstick's plugin off: add `user`, or start it "
            f"with CLAUDE_CODE_PLUGIN_DIRS={folder}"
        )
    if flag := next((flag for flag in _FLAGS if flag in arguments), None):
        return f"{flag} keeps Unstick's plugin off: start Claude Code without it"
    layers = list(_layers(config, project, arguments))
    hooks = next((each for each in layers if "disableAllHooks" in each[1]), None)
    if hooks and hooks[1]["disableAllHooks"] is True:
        return f"disableAllHooks in {hooks[0]} keeps Unstick's plugin off: remove that setting"
    for place, values in layers:
        if _PLUGIN in (enabled := _table(values.get("enabledPlugins"))):
            off = f"enabledPlugins in {place} keeps Unstick's plugin off: enable it in /plugin"
            return off if enabled[_PLUGIN] is False else ""
    return ""


def words_of(arguments: Sequence[str]) -> list[str]:
    """A command line with each `--flag=value` as two words."""
    return [part for each in arguments for part in each.split("=", 1 if each[:2] == "--" else 0)]


def _forbids_the_plugin(policy: dict[str, Any]) -> str:
    """The managed key, if any, that keeps a plugin in the skills folder from loading."""

    def names_the_folder(sources: object) -> bool:
        return isinstance(sources, list) and any(
            _table(each).get("source") == "skills-dir" for each in sources
        )

    allowed, locked = (
        policy.get("strictKnownMarketplaces"),
        policy.get("strictPluginOnlyCustomization"),
    )
    forbids = {
        "strictKnownMarketplaces": isinstance(allowed, list) and not names_the_folder(allowed),
        "blockedMarketplaces": names_the_folder(policy.get("blockedMarketplaces")),
        "strictPluginOnlyCustomization": locked is True
        or (isinstance(locked, list) and "skills" in locked),
        "enabledPlugins": _table(policy.get("enabledPlugins")).get(_PLUGIN) is False,
    }
    return next((key for key, does in forbids.items() if does), "")


def _layers(
    config: Path, project: Path | None, arguments: Sequence[str]
) -> Iterator[tuple[str, dict[str, Any]]]:
    """The person's own settings with where each is, the one that overrides the others first."""
    for flag, value in pairwise(words_of(arguments)):
        if flag == "--settings":
            inline = value.lstrip().startswith("{")
            yield flag, _parse(value) if inline else _read((project or Path()) / value)
    own = [project / name for name in _PROJECT_FILES] if project else []
    for file in (*own, config / "settings.json"):
        yield str(file), _read(file)


def _options(policy: dict[str, Any]) -> list[dict[str, Any]]:
    configs = _table(policy.get("pluginConfigs")).values()
    return [_table(_table(each).get("options")) for each in configs]


def _read(file: Path) -> dict[str, Any]:
    try:
        small = file.is_file() and file.stat().st_size <= _LARGEST
        return _parse(file.read_bytes()) if small else {}
    except OSError:
        return {}


def _parse(content: str | bytes) -> dict[str, Any]:
    try:
        return _table(json.loads(content))
    except (ValueError, RecursionError):  # Claude Code skips such a file too
        return {}


def _table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
