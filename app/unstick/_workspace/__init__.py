"""Read the git repositories that agents work in: which one, and what a run changed there.

An agent may have written a repository's config, and may be running git at this moment. So nothing
here writes, takes a lock or runs a program: libgit2 has no hooks, monitors or external filters.
It holds the interpreter lock while it works, so it is loaded only in a process of its own.

    reader                      the supervisor's side: starts that process, and asks it
    found                       what the two exchange
    worker                      that process
    checkout, start, changes    its three questions
    versions, patches           a file's content at one moment, and the diff between two
"""
