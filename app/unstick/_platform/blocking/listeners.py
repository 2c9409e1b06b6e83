"""Tell a server or a watcher, which never ends, from a test that listens or watches for a while.

The kernel shows both in the same wait. What differs is what was run, and who knows the port.
"""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import PurePath

import psutil

from unstick._platform.blocking.look import Look

_FIRST_EPHEMERAL = 32_768  # the kernel chooses ports from here up
# The name of a program, a script, a module or a subcommand. An option's value is not looked at.
_OF_TESTS = re.compile(
    r"""(py\.?test|unittest|nose2|tox|nox|jest|vitest|_?mocha|ava|tap|jasmine|rspec|phpunit|[cn]test
        |nextest|bats|--test|tests?(:[\w-]+)?|e2e|smoke
        |test[_-][\w-]+|[\w.-]+[._-](tests?|spec))(\.(py|[cm]?[jt]sx?|rb|sh|php|exs))?""",
    re.VERBOSE,
)
_KEEPS_RUNNING = re.compile(
    r"(--|test:)?(watch(All)?|ui)(=true)?|--looponfail|.*[_-]server(\.\w+)?"
)


def runs_tests(looks: Sequence[Look]) -> bool:
    """Whether the tree is one run of tests. A runner that waits for changes to run again is not."""
    runners = [look for look in looks if any(map(_OF_TESTS.fullmatch, _what_runs(look)))]
    return bool(runners) and not any(
        look.watches_files or any(map(_KEEPS_RUNNING.fullmatch, _words(look))) for look in runners
    )


def serves(look: Look, ports: Collection[int], output: str) -> bool:
    """Whether it listens for others: it does not call itself, and they could know its port."""
    if any(each.peer_port in ports for each in look.sockets):
        return False
    if min(ports) < _FIRST_EPHEMERAL or {"0", "--port=0"} & set(look.arguments):
        return True
    known = [output, *look.arguments]
    with suppress(psutil.Error):
        known += look.process.environ().values()
    return any(re.search(rf"(?<!\d){port}(?!\d)", text) for port in ports for text in known)


def _words(look: Look) -> list[str]:
    # npm and others rewrite their arguments as one title.
    title = [word for word in look.arguments if word]
    words = title[0].split() if len(title) == 1 else title
    return [PurePath(word).name for word in words if len(word) < 300 and " " not in word]


def _what_runs(look: Look) -> list[str]:
    """The program, and what it is told to run, as in `npm run test` or `python -m pytest`."""
    words = _words(look)
    found = [*words[:1], *(word for word in words if word == "--test")]
    for word in words[1:]:
        if not word.startswith("-") and word not in ("run", "exec"):
            return [*found, word]
    return found
