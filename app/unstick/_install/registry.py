"""The one list of install targets."""

from unstick._install.claude_code import ClaudeCodeInstaller
from unstick._install.codex import CodexInstaller
from unstick._install.desktop import DesktopInstaller
from unstick._install.interface import Installer
from unstick._install.opencode import OpenCodeInstaller
from unstick._store.paths import Paths


def all_installers(paths: Paths) -> dict[str, Installer]:
    return {
        "opencode": OpenCodeInstaller(paths),
        "claude-code": ClaudeCodeInstaller(paths),
        "codex": CodexInstaller(paths),
        "desktop": DesktopInstaller(paths),
    }
