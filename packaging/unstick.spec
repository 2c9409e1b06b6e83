# The PyInstaller recipe: `packaging/setup bundle` builds dist/unstick from it.
# One folder, not one file: agents start `unstick mcp` and hooks often, and unpacking is slow.
import sys
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata

from unstick import __version__
from unstick._install.launch_files import BUNDLE_ID

root = Path(SPECPATH).parent
for_this_system = ["rubicon.objc"] if sys.platform == "darwin" else ["Xlib"]

by_name = ("unstick", "desktop_notifier", "apprise", "genai_prices", *for_this_system)
analysis = Analysis(
    [str(root / "app" / "unstick" / "__main__.py")],
    pathex=[str(root / "app"), str(root / "app" / "clients" / "python")],
    # These load their parts by name, where the analysis cannot follow.
    hiddenimports=[
        "_cffi_backend",  # pygit2's C code imports it
        *(module for package in by_name for module in collect_submodules(package)),
    ],
    datas=[
        (str(root / "resources"), "unstick/_resources"),
        *collect_data_files("desktop_notifier"),
        *copy_metadata("genai-prices"),
        *collect_data_files("apprise", include_py_files=True),  # it lists its services' files
    ],
    # Only reached through optional imports, and installed when the checkout also runs tests.
    excludes=["hypothesis", "mcp", "mypy", "pytest", "setuptools", "tkinter"],
)
program = EXE(PYZ(analysis.pure), analysis.scripts, exclude_binaries=True, name="unstick")
folder = COLLECT(program, analysis.binaries, analysis.datas, name="unstick")

if sys.platform == "darwin":
    BUNDLE(
        folder,
        name="Unstick.app",
        bundle_identifier=BUNDLE_ID,
        version=__version__,
        info_plist={"LSBackgroundOnly": False},  # the default for a program with a console
    )
