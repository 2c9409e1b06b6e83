"""A real sshd, which each ssh starts as its proxy, so that it needs no port and no root."""

import shlex
import subprocess
from pathlib import Path

BIN = Path(__file__).parents[2] / ".tools" / "conda" / "bin"
# It runs in namespaces of its own, as a user that only its own /etc/passwd knows.
INSIDE = 'mount --bind "$0" /etc/passwd && exec unshare --map-user=1000 --map-group=1000 "$@"'


def ssh_to(folder, *, key=True, known=True, enter=()):
    """The words of `ssh box`. `enter` are words that take the sshd to its machine."""
    for name in ("host_key", "user_key"):
        keygen = [BIN / "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / name]
        subprocess.run(keygen, check=True)
    (folder / "passwd").write_text(f"far:x:1000:1000::{folder}:/bin/sh\n")
    (folder / "allowed").write_text((folder / "user_key.pub").read_text() if key else "")
    (folder / "known").write_text(f"box {(folder / 'host_key.pub').read_text()}" if known else "")
    (folder / "sshd_config").write_text(
        f"HostKey {folder}/host_key\nAuthorizedKeysFile {folder}/allowed\nStrictModes no\n"
    )
    sshd = [BIN.resolve() / "sshd", "-i", "-f", folder / "sshd_config"]
    proxy = [*enter, "unshare", "--mount", "sh", "-c", INSIDE, folder / "passwd", *sshd]
    (folder / "ssh_config").write_text(
        f"Host box\n User far\n IdentityFile {folder}/user_key\n"
        f" UserKnownHostsFile {folder}/known\n ProxyCommand {shlex.join(map(str, proxy))}\n"
    )
    return [str(BIN / "ssh"), "-F", str(folder / "ssh_config"), "box"]
