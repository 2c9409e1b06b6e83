"""The agents that the conformance suite runs on."""

from tests.live.bed.claude_code import ClaudeCode
from tests.live.bed.codex import Codex, CodexV1
from tests.live.bed.opencode import OpenCode1, OpenCode2

BEDS = [OpenCode1, OpenCode2, Codex, CodexV1, ClaudeCode]
