"""What each dialect of OpenCode can do without the plugin."""

from unstick._adapters.manifest import Manifest, WaitKeys
from unstick._core.model.abilities import Ability, Runtime, Unavailable

_PLUGIN = "the plugin would allow it (unstick install opencode)"

_BOTH_LACK = {
    Ability.EXTEND_COMMAND: Unavailable(
        f"OpenCode's own shell timer cannot be moved; {_PLUGIN}", "opencode"
    ),
    Ability.SUBAGENT_TIMEOUT: Unavailable(
        f"OpenCode's subagent tool takes no timeout; {_PLUGIN}", "opencode"
    ),
}

OPENCODE_1 = Runtime(
    name="opencode-1",
    label="OpenCode 1",
    lacks={
        **_BOTH_LACK,
        # OpenCode 1.19 leaves a call hanging until its timer runs out if its shell is signalled.
        Ability.STOP_COMMAND: Unavailable(
            f"OpenCode 1 cannot stop one command; {_PLUGIN}", "opencode"
        ),
    },
    resume_hint='call the task tool with task_id "{id}"',
    compacts=True,
)

OPENCODE_2 = Runtime(
    name="opencode-2",
    label="OpenCode 2",
    lacks=_BOTH_LACK,
    resume_hint='call the subagent tool with sessionID "{id}"',
    compacts=True,
)

_NO_PLUGIN = "Unstick has no plugin for Kilo"

KILO = Runtime(
    name="kilo",
    label="Kilo",
    lacks={
        Ability.EXTEND_COMMAND: Unavailable(
            f"its own shell timer cannot be moved, and {_NO_PLUGIN}"
        ),
        Ability.SUBAGENT_TIMEOUT: Unavailable(
            f"its subagent tool takes no timeout, and {_NO_PLUGIN}"
        ),
        Ability.STOP_COMMAND: Unavailable(f"it cannot stop one command, and {_NO_PLUGIN}"),
    },
    resume_hint=OPENCODE_1.resume_hint,
    compacts=True,
)

MANIFEST = Manifest(
    __package__,
    "opencode",
    (OPENCODE_1, OPENCODE_2, KILO),
    source="source:OpenCodeSource",
    installer="install:OpenCodeInstaller",
    rank=10,
    tested={OPENCODE_1.name: "1.19.5", OPENCODE_2.name: "2.2.5"},
    oldest={OPENCODE_1.name: "1.18.33", OPENCODE_2.name: "2.1.2"},
    program="opencode",
    process_names=("opencode", "kilo"),
    schemes=("http", "https", "unix"),
    password_variables=("OPENCODE_SERVER_PASSWORD", "OPENCODE_PASSWORD", "KILO_SERVER_PASSWORD"),
    folder_variables=("OPENCODE_CONFIG_DIR",),
    wait_keys=WaitKeys(session="ai.opencode/sessionID"),
    commands={"permissions": "cli:permissions"},
)
