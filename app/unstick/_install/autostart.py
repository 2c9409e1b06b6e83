"""Start at login, in the tray: an XDG autostart entry on Linux, a launch agent on macOS."""

from collections.abc import Sequence
from pathlib import Path

import platformdirs

from unstick._install.launch_files import BUNDLE_ID, desktop_entry, launch_agent, launch_command
from unstick._install.managed_files import ManagedFiles
from unstick._platform.system import is_macos


def autostart_file() -> Path:
    if is_macos():
        return Path.home() / "Library" / "LaunchAgents" / f"{BUNDLE_ID}.plist"
    return platformdirs.user_config_path() / "autostart" / "unstick.desktop"


def autostart_enabled() -> bool:
    try:
        lines = autostart_file().read_bytes().lower().replace(b" ", b"").split()
    except OSError:
        return False
    # A desktop's own settings switch an entry off by adding one of these.
    return not {b"hidden=true", b"x-gnome-autostart-enabled=false"}.intersection(lines)


def login_item(variables: Sequence[str]) -> ManagedFiles:
    command = launch_command(variables, "--hidden")
    content = launch_agent(command) if is_macos() else desktop_entry(command)
    return ManagedFiles({autostart_file(): content}, entry=autostart_file())
