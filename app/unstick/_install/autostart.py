"""Start at login, in the tray: an XDG autostart entry on Linux, a launch agent on macOS."""

import plistlib
import sys
from pathlib import Path

import platformdirs

from unstick._install.desktop import BUNDLE_ID, desktop_entry, launch_command, remove, write


def autostart_file() -> Path:
    if sys.platform == "darwin":
        return Path.home() / "Library" / "LaunchAgents" / f"{BUNDLE_ID}.plist"
    return platformdirs.user_config_path() / "autostart" / "unstick.desktop"


def autostart_enabled() -> bool:
    try:
        lines = autostart_file().read_bytes().lower().replace(b" ", b"").split()
    except OSError:
        return False
    # A desktop's own settings switch an entry off by adding one of these.
    return not {b"hidden=true", b"x-gnome-autostart-enabled=false"}.intersection(lines)


def set_autostart(on: bool) -> None:
    """Raises `InstallError` if the file cannot be written or removed."""
    command = launch_command("--hidden")
    if not on:
        remove(autostart_file())
    elif sys.platform == "darwin":
        agent = {"Label": BUNDLE_ID, "ProgramArguments": command, "RunAtLoad": True}
        write(autostart_file(), plistlib.dumps(agent))
    else:
        write(autostart_file(), desktop_entry(command))
