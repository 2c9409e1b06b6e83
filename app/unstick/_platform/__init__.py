"""What depends on the operating system. A port to another system would start here.

    system          which system this is
    support         whether Unstick can run on it
    this_program    the command that starts this copy again
    cocoa           macOS's App Nap and run loop
    cpu_time        a process's CPU time, with its children's
    local_sockets   listening on and connecting to a socket file, and who is at its other end
    processes       this user's processes: finding agents, and telling whose a process is
    process_table   which process started which
    command_lines   matching an agent's command to its process
    blocking        whether a command gets anywhere, and what a quiet one waits on
    halts           whether an agent's own process is stopped or spins
    idle_sleep      keeping the machine awake
    process_trees   ending a command together with everything that it started
    exit_status     the signal that ended a process which is not our child
    lifetime        being asked to quit, and starting a program that outlives this one
    go_between      what a proxy needs: passing signals on, and a plain connection to a socket file
    hook_post       passing an agent's hook event to the supervisor, with nothing slow to load

No other package tests `sys.platform` or uses Unix sockets, uids, process groups or signals.
"""
