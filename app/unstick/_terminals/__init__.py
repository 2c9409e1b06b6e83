"""Go to: find the terminal that shows a process, and bring it forward.

`reach` is the surface. `seat` finds the program that owns a process's terminal, and each other
module knows one such program or window system. Nothing here types into a terminal. A process's
environment supplies only numbers and socket names, which are checked first; every program that is
run comes from Unstick's own PATH.
"""
