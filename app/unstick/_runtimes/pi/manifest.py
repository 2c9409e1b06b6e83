"""What Unstick can do with pi: with no extension, nothing."""

from collections.abc import Mapping
from pathlib import Path

from unstick._adapters.manifest import Manifest
from unstick._core.model.abilities import Ability, Runtime, Unavailable

_NO_ASKS = Unavailable("only pi can answer the dialog of one of its extensions")
_NO_SUBAGENTS = Unavailable("pi has no subagents of its own")

NEVER = {
    Ability.REPLY: _NO_ASKS,
    Ability.REPLY_ALWAYS: _NO_ASKS,
    Ability.ANSWER: _NO_ASKS,
    Ability.CANCEL_SUBAGENT: _NO_SUBAGENTS,
    Ability.SUBAGENT_TIMEOUT: _NO_SUBAGENTS,
    Ability.EXTEND_COMMAND: Unavailable("pi's own shell timer cannot be moved"),
}
_NOT_INSTALLED = Unavailable("the extension would allow it (unstick install pi)", "pi")

PI = Runtime("pi", "pi", dict.fromkeys(Ability, _NOT_INSTALLED) | NEVER)

MANIFEST = Manifest(
    __package__,
    "pi",
    (PI,),
    source="source:PiSource",
    installer="install:PiInstaller",
    rank=70,
    tested={PI.name: "1.11.0"},
    oldest={PI.name: "1.9.1"},
    program="pi",
    folder_variables=("PI_CODING_AGENT_DIR",),
)


def config_folder(environment: Mapping[str, str]) -> Path:
    usual = Path(environment.get("HOME") or "~", ".pi", "agent")
    return Path(environment.get("PI_CODING_AGENT_DIR") or usual).expanduser().absolute()
