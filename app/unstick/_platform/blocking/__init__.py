"""Whether a command is getting anywhere, and if not, what it waits on. See docs/causes.md.

    watch      one command over time: its activity, and its blocker once it is quiet
    verdict    the rules that name a blocker from one look at a quiet tree of processes
    look       one process's threads, open files and terminal
    tcp        its connections, and the bytes that have crossed them
    traffic    whether those bytes are work or only pings, and whether an agent receives a stream
    peers      whether the process that a command waits for is at work
    listeners  whether what listens on a port is a server or a test
    locks      who holds a file lock, and who waits for it

`stdio_servers` tells in the same way which of an agent's MCP servers has yet to start.

All of it only looks. Nothing attaches to a process, reads its terminal or needs to be root.
"""
