"""What Unstick can do with Claude Code, with and without its plugin."""

import os
from collections.abc import Collection
from pathlib import Path

from unstick._adapters.manifest import InstallSwitch, Manifest, WaitKeys
from unstick._core.model.abilities import Ability, Runtime, Unavailable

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
    tested={CLAUDE_CODE.name: "2.1.358"},
    oldest={CLAUDE_CODE.name: "2.1.334"},  # 2.1.330 does not load the plugin
    program="claude",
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


def plugin_folder(config: Path | None = None) -> Path:
    """Claude Code loads a plugin that it finds among the skills, with no setting to edit."""
    return (config or config_folder()) / "skills" / "unstick"
