"""What Unstick can do with Claude Code, with and without its plugin."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from unstick._adapters.manifest import InstallSwitch, Manifest, WaitKeys
from unstick._core.model.abilities import Ability, Runtime, Unavailable

TESTED_VERSION = "2.1.358"
OLDEST_VERSION = "2.1.334"  # the oldest that was seen to load the plugin; 2.1.330 does not

_NO_TIMEOUT = {Ability.SUBAGENT_TIMEOUT: Unavailable("Claude Code's subagents take no timeout")}
_OWN_TIMER = Unavailable(
    "this is Claude Code's own timer; "
    "`unstick install claude-code --extendable-timers` lets the plugin keep it instead",
    install="claude-code --extendable-timers",
    optional=True,
)
_NO_PLUGIN = Unavailable("this needs Unstick's plugin for Claude Code", install="claude-code")
NOT_LOADED = Unavailable(
    "Unstick's plugin has not reported from this session: run /reload-plugins there, or restart it"
)
NOT_STARTED = Unavailable("Claude Code loads no plugin until its start-up dialog is answered")
OUTDATED = Unavailable(
    "this session has the plugin of another version of Unstick: run /reload-plugins there",
    install="claude-code",
)
IN_CONTAINER = Unavailable(
    "it runs in a container, from which no plugin reaches this Unstick: install Unstick there, "
    "and add the container as a host"
)
_ONE_SHOT = Unavailable("`claude -p` exits when its turn is cancelled")


def lacks_without_plugin(why: Unavailable) -> dict[Ability, Unavailable]:
    return dict.fromkeys(Ability, why) | _NO_TIMEOUT


def lacks_with_plugin(declared: Collection[Ability]) -> dict[Ability, Unavailable]:
    why = {Ability.EXTEND_COMMAND: _OWN_TIMER, Ability.RETRY: _ONE_SHOT} | _NO_TIMEOUT
    return {ability: reason for ability, reason in why.items() if ability not in declared}


CLAUDE_CODE = Runtime(
    "claude-code",
    "Claude Code",
    lacks_without_plugin(_NO_PLUGIN),
    resume_hint='call SendMessage with to="{id}"',
    compacts=True,
)


MANIFEST = Manifest(
    __package__,
    "claude-code",
    (CLAUDE_CODE,),
    source="source:ClaudeCodeSource",
    installer="install:ClaudeCodeInstaller",
    rank=20,
    tested={CLAUDE_CODE.name: TESTED_VERSION},
    version_parts=3,
    process_names=("claude",),
    folder_variables=("CLAUDE_CONFIG_DIR",),
    wait_keys=WaitKeys(call="claudecode/toolUseId"),
    switches=(
        InstallSwitch(
            "extendable-timers",
            "timers",
            "let the plugin keep Bash timers. An update keeps the last choice.",
            frozenset({Ability.EXTEND_COMMAND}),
        ),
    ),
)


def config_folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser()


def in_container(config: Path) -> bool:
    """Whether this config folder is reached only through its process."""
    return config.is_relative_to("/proc")


def version_obstacle(version: str) -> str:
    """Why the plugin cannot work in this version; empty if it can, or may."""
    numbers = [int(part) for part in re.findall(r"\d{1,9}", version)[:3]]
    if numbers and numbers < [int(part) for part in OLDEST_VERSION.split(".")]:
        return (
            f"Claude Code {version} is too old for Unstick's plugin, which needs "
            f"{OLDEST_VERSION}: run `claude update`"
        )
    return ""


def plugin_folder(config: Path | None = None) -> Path:
    """Claude Code loads a plugin that it finds among the skills, with no setting to edit."""
    return (config or config_folder()) / "skills" / "unstick"
