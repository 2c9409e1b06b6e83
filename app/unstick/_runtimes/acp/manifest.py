"""What Unstick can do with an agent through the Agent Client Protocol, version 1."""

from unstick._adapters.manifest import Manifest
from unstick._core.model.abilities import Ability, Runtime, Unavailable

ACP = Runtime(
    "acp",
    "ACP",
    {
        Ability.REPLY_ALWAYS: Unavailable("ACP does not say what Always covers; use the editor's"),
        Ability.ANSWER: Unavailable("answer it in the editor"),
        Ability.CANCEL_SUBAGENT: Unavailable("ACP cannot cancel one subagent"),
        Ability.EXTEND_COMMAND: Unavailable("ACP cannot move an agent's own timer"),
        Ability.SUBAGENT_TIMEOUT: Unavailable("ACP has no timeout for a subagent"),
    },
)

MANIFEST = Manifest(
    __package__, "acp", (ACP,), source="source:AcpSource", rank=80, commands={"acp": "cli:acp"}
)
