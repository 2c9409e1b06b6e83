"""Where every start begins. It loads nothing until it knows what is wanted."""

import sys

from unstick._platform.support import unsupported


def main() -> None:
    if reason := unsupported():
        sys.exit(reason)
    if sys.argv[1:] == ["mcp"]:  # every agent session starts one, so it skips the command line
        from unstick._wait.mcp_server import serve

        serve()
    elif sys.argv[1:2] == ["--hook"]:  # an agent's dialog waits for it
        from unstick._platform.hook_post import forward

        forward(*sys.argv[2:])
    elif sys.argv[1:] == ["price"]:  # for Unstick's own use
        from unstick._prices.table import answer

        answer()
    elif sys.argv[1:] == ["--read-repositories"]:  # the supervisor starts it
        from unstick._workspace import worker

        worker.serve()
    elif sys.argv[1:] == ["--look"]:  # a wait starts it in an agent's sandbox
        from unstick._wait import confined

        confined.serve()
    else:
        from unstick._cli.main import main as command_line

        command_line()


if __name__ == "__main__":
    main()
