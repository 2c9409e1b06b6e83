import pytest
from msgspec import convert

from unstick._adapters import ask_builders as build
from unstick._runtimes.codex.requirements import Managed

ASKS = {
    "command": build.shell_ask("a", "s", "make", sandbox="may run outside"),
    "ruled": build.shell_ask("a", "s", "make", reason="`make` requires approval by policy"),
    "edit": build.edit_ask("a", "s", ["x"], "/p", ""),
    "tool": build.tool_ask("a", "s", "mcp__ops__deploy"),
    "plan": build.plan_ask("a", "s", "1. Go"),
}
EVERY_PERMISSION = {"command", "ruled", "edit", "tool"}


@pytest.mark.parametrize(
    ("requirements", "reserved"),
    [
        (None, set()),
        ({"allowLoginShell": False}, {"ruled"}),
        ({"allowedApprovalPolicies": ["on-request", {"granular": {}}]}, EVERY_PERMISSION),
        ({"allowedApprovalPolicies": ["on-request", "never"]}, {"ruled"}),
        ({"allowedApprovalsReviewers": ["user"]}, EVERY_PERMISSION),
        ({"allowedApprovalsReviewers": ["user", "auto_review"]}, {"ruled"}),
        ({"allowedSandboxModes": ["read-only"]}, {"command", "ruled", "edit"}),
        ({"allowedSandboxModes": ["read-only", "danger-full-access"]}, {"ruled"}),
        ({"allowedPermissionProfiles": {":workspace": True}}, {"command", "ruled", "edit"}),
    ],
)
def test_what_each_requirement_reserves(requirements, reserved):
    managed = convert({"requirements": requirements}, Managed)
    assert {name for name, ask in ASKS.items() if managed.reserve(ask).reserved} == reserved
