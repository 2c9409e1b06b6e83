"""The one list of install targets."""

from unstick._install.interface import Installer
from unstick._store.paths import Paths


def all_installers(paths: Paths) -> dict[str, Installer]:
    installers: dict[str, Installer] = {}
    return installers
