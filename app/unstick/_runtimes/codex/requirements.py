"""Which asks an administrator has reserved for a person, by Codex's managed requirements. Pure.

Approving without a person would amount to what the requirements forbid: running with no
approvals, with no sandbox, or with an automatic reviewer.
"""

import re
from dataclasses import replace

from unstick._core.model.asks import Ask, AskKind
from unstick._runtimes.codex.schema import Shape

# Codex 0.177 gives this reason, in place of the model's, where a rule says to prompt. It says
# neither whose rule that is, nor which rules are managed.
_BY_A_RULE = re.compile(r"` requires approval( by policy$|: )")


class Requirements(Shape):
    allowed_approval_policies: list[object] | None = None
    allowed_approvals_reviewers: list[str] | None = None
    allowed_sandbox_modes: list[str] | None = None
    allowed_permission_profiles: dict[str, bool] | None = None


class Managed(Shape):
    requirements: Requirements | None = None

    def reserve(self, ask: Ask) -> Ask:
        if ask.kind in (AskKind.QUESTION, AskKind.PLAN, AskKind.DIALOG) or not self.requirements:
            return ask
        why = _why(self.requirements, ask)
        return (
            replace(ask, reserved=f"your administrator's Codex requirements {why}") if why else ask
        )


def _why(required: Requirements, ask: Ask) -> str:
    if _BY_A_RULE.search(ask.reason):
        return "may be the source of the rule that asks about this command"
    if "never" not in (required.allowed_approval_policies or ["never"]):
        return "do not let it run without approvals (allowed_approval_policies)"
    if required.allowed_approvals_reviewers == ["user"]:
        return "let only a person approve (allowed_approvals_reviewers)"
    if ask.kind is AskKind.EDIT or ask.sandbox:
        if "danger-full-access" not in (required.allowed_sandbox_modes or ["danger-full-access"]):
            return "do not let it run without its sandbox (allowed_sandbox_modes)"
        profiles = required.allowed_permission_profiles
        if profiles is not None and not profiles.get(":danger-full-access"):
            return "do not let it run without its sandbox (allowed_permission_profiles)"
    return ""
