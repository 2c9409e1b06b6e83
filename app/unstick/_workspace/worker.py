"""The process that reads repositories. It answers questions until its standard input closes.

A question is a pickled name and arguments. An answer is its length on a line, then the pickled
result or `UnreadableError`.
"""

import pickle
import sys
from collections.abc import Callable
from contextlib import suppress

from pygit2 import GitError

from unstick._workspace.changes import changes_since
from unstick._workspace.checkout import locate
from unstick._workspace.found import UnreadableError
from unstick._workspace.start import start_of

_QUESTIONS: dict[str, Callable[..., object]] = {
    "locate": locate,
    "start": start_of,
    "changes": changes_since,
}


def serve() -> None:
    with suppress(EOFError, BrokenPipeError):
        while True:
            name, *arguments = pickle.load(sys.stdin.buffer)
            try:
                answer = pickle.dumps(_QUESTIONS[name](*arguments))
            except (UnreadableError, GitError, OSError, KeyError, ValueError) as error:
                answer = pickle.dumps(UnreadableError(str(error)))
            sys.stdout.buffer.write(b"%d\n%b" % (len(answer), answer))
            sys.stdout.buffer.flush()
