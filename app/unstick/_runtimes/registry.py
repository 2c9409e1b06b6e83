"""The runtimes that Unstick knows: each folder here that has a `manifest.py`."""

import pkgutil
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from unstick import _runtimes
from unstick._adapters.manifest import Manifest

if TYPE_CHECKING:
    from unstick._adapters.interface import Source
    from unstick._install.installer import Installer
    from unstick._store.paths import Paths


def manifests() -> list[Manifest]:
    folders = pkgutil.iter_modules(_runtimes.__path__, f"{_runtimes.__name__}.")
    modules = [f"{folder.name}.manifest" for folder in folders if folder.ispkg]
    found: list[Manifest] = [import_module(name).MANIFEST for name in modules if find_spec(name)]
    return sorted(found, key=lambda manifest: (manifest.rank, manifest.name))


def folder_variables() -> list[str]:
    return [name for manifest in manifests() for name in manifest.folder_variables]


def all_sources(paths: "Paths") -> list["Source"]:
    return [manifest.load(manifest.source)(paths) for manifest in manifests()]


def all_installers(paths: "Paths") -> dict[str, "Installer"]:
    """Every target of `unstick install`: the runtimes' own, then the desktop entry."""
    from unstick._install.desktop import DesktopInstaller

    def installer_of(manifest: Manifest, **switches: bool) -> "Installer":
        installer: Installer = manifest.load(manifest.installer)(paths, **switches)
        installer.programs = installer.programs or manifest.process_names
        return installer

    installable = [manifest for manifest in manifests() if manifest.installer]
    with_a_switch = {
        switch.arguments(manifest.name): (manifest, switch)
        for manifest in installable
        for switch in manifest.switches
    }

    class Installers(dict[str, "Installer"]):
        def __missing__(self, key: str) -> "Installer":
            """A lack may name a target with a switch, which is not listed as one of its own."""
            manifest, switch = with_a_switch[key]
            return installer_of(manifest, **{switch.keyword: True})

    installers = Installers((manifest.name, installer_of(manifest)) for manifest in installable)
    installers["desktop"] = DesktopInstaller(folder_variables())
    return installers
