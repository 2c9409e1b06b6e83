"""Other machines, each of which runs its own supervisor. docs/hosts.md says what users get.

    relay        the far end: serves its machine's supervisor on standard input and output
    channel      the near end: runs a host's command, and makes calls through it
    failures     names why a host's command did not lead to a relay
    far_rows     checks what a host sent, and gives it this machine's ids and clock
    ssh          what is particular to OpenSSH: its config's names, and Go to's command

The two ends exchange lines of JSON, whose shapes are in `lines`. The command, usually `ssh`, is the
transport and the authentication.
"""
