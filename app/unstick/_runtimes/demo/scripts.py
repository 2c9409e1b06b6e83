"""What the simulated agents do."""

from unstick._adapters.ask_builders import (
    edit_ask,
    plan_ask,
    question_ask,
    shell_ask,
    terminal_only_ask,
)
from unstick._core.model.asks import Ask, Option, Question
from unstick._core.model.blocked import Input
from unstick._runtimes.demo import texts
from unstick._runtimes.demo.agent import Agent, Script, SimulatedFailureError

_SCOPE = "in every session of this project"

_SIGN_IN = Question(
    "Where should sessions be stored?",
    "Session store",
    (Option("Redis", "Fast, but one more service"), Option("Postgres", "Already deployed")),
)


def _command(line: str, always: str, reason: str = "") -> Ask:
    """The agent that raises an ask fills in its id and session."""
    return shell_ask("", "", line, always=(always,), always_scope=_SCOPE, reason=reason)


def _edit(agent: Agent, path: str, diff: str) -> Ask:
    return edit_ask("", "", [path], agent.directory, diff, always=("*",), always_scope=_SCOPE)


def _test_lines(count: int) -> list[str]:
    areas = ("cart", "checkout", "coupons", "invoices", "refunds", "shipping", "stock", "tax")
    cases = ("empty", "rounding", "currency", "concurrent", "retry")
    return [
        f"tests/test_{areas[n // 5 % 8]}.py::test_{cases[n % 5]} PASSED".ljust(52)
        + f"[{100 * (n + 1) // count:3}%]"
        for n in range(count)
    ]


async def _look_around(agent: Agent, plan: str, *paths: str) -> None:
    """About 25 seconds, and 14 more for each path."""
    await agent.think(12)
    await agent.say(plan)
    await agent.tool("grep", paths[0].rpartition("/")[2].partition(".")[0], 9)
    for path in paths:
        await agent.think(7)
        await agent.tool("read", path, 6)


async def _wrap_up(agent: Agent, summary: str) -> None:
    await agent.think(4)
    await agent.shell("pytest -q", 8, _test_lines(10))
    await agent.think(3)
    await agent.say(summary)


def carry_on(prompt: str = "") -> Script:
    """What any session does when it is prompted to go on."""

    async def script(agent: Agent) -> None:
        plan = f"Noted: “{prompt}”" if prompt else "Picking up where I left off."
        await agent.think(1)
        await agent.say(plan)
        await agent.tool("read", "README.md", 20)
        await _wrap_up(agent, "That went through this time, and the tests pass.")

    return script


async def _explore(agent: Agent) -> None:
    plan = "I will list the payment endpoints, then trace who calls each of them."
    await _look_around(agent, plan, "src/api/payments.py", "src/api/orders.py")
    await agent.think(9)
    await agent.say("Three endpoints charge a card. Next I will check how refunds reach them.")
    await agent.tool("read", "src/api/refunds.py", 7)
    await agent.hang()


async def _migrate(agent: Agent) -> None:
    plan = "The orders table needs a currency column before checkout can use it."
    await _look_around(agent, plan, "migrations/env.py", "src/models/order.py")
    await agent.think(48)
    await agent.tool("write", "migrations/0042_currency.py", 5)
    await agent.think(14)
    await agent.shell("pytest tests/migrations", 84, _test_lines(20))
    await agent.think(16)
    line = "alembic upgrade head && git push origin main"
    output = ["Running upgrade 0041 -> 0042, add currency", "   3f2a1c9..8be04d7  main -> main"]
    ask = _command(line, "git push *", "Pushing so that CI can run the migration")
    await agent.shell(line, 6, output, ask=ask)
    await _wrap_up(agent, "The migration is ready.")


async def refactor(agent: Agent) -> None:
    plan = "Checkout mixes pricing with payment. I will split the work between two subagents."
    await _look_around(agent, plan, "src/checkout.py")
    await agent.think(8)
    agent.record.plan("Read the checkout", "Map the API and migrate", "Split pricing off", done=1)
    await agent.subagents(
        ("Explore the payment API", _explore),
        ("Migrate the database", _migrate),
        resumed=carry_on(),
    )
    await _wrap_up(agent, "Checkout now prices an order before it charges for it.")


def editing(path: str, diff: str = texts.CART_DIFF) -> Script:
    async def script(agent: Agent) -> None:
        await _look_around(agent, "The totals are off by a cent. I will find out where.", path)
        await agent.think(10)
        await agent.tool("edit", path, 1, _edit(agent, path, diff))
        await _wrap_up(agent, "The totals now agree with the invoice.")

    return script


def long_diff(lines: int) -> str:
    body = []
    for n in range(lines // 4):
        body += [
            f" def price_{n}(order: Order) -> Money:",
            f"-    return round(order.net * RATES[{n}], 2)",
            f"+    return order.net.times(RATES[{n}])",
            " ",
        ]
    size = lines // 4 * 3
    head = ["--- a/src/prices.py", "+++ b/src/prices.py", f"@@ -1,{size} +1,{size} @@"]
    return "\n".join(head + body) + "\n"


async def sign_in(agent: Agent) -> None:
    await _look_around(agent, "Sign-in needs somewhere to keep its sessions.", "src/auth.ts")
    await agent.think(6)
    await agent.tool("question", _SIGN_IN.header, 0, question_ask("", "", [_SIGN_IN]))
    await _wrap_up(agent, "Sign-in works, and sessions last 30 days.")


def asking_to_run(line: str, always: str) -> Script:
    async def script(agent: Agent) -> None:
        await _look_around(agent, "I will see what is there before I change it.", "Makefile")
        await agent.think(5)
        await agent.shell(line, 5, ["done"], ask=_command(line, always))
        await _wrap_up(agent, "All done.")

    return script


async def flaky_test(agent: Agent) -> None:
    """Its command needs longer than its timer gives, so extending it makes a difference."""
    await _look_around(agent, "I will run the suite until the race shows.", "tests/test_stock.py")
    await agent.think(5)
    await agent.shell("pytest -x --count 20", 240, _test_lines(120), timeout=180)
    await _wrap_up(agent, "The test read the stock before the order was committed. Fixed.")


async def build(agent: Agent) -> None:
    await _look_around(agent, "The upgrade is in. Now a full build.", "package.json")
    await agent.think(4)
    lines = [f"transforming ({n * 37}) src/pages/page-{n}.tsx" for n in range(1, 120)]
    await agent.shell("npm run build", 280, lines, timeout=600)
    await _wrap_up(agent, "The build passes on the new version.")


async def download(agent: Agent) -> None:
    await _look_around(agent, "The weights must arrive before I can evaluate.", "eval/run.py")
    await agent.think(4)
    await agent.wait("the model download", "ranker.safetensors", 4.2, 600)
    await _wrap_up(agent, "The new ranker scores 3 points higher.")


async def rate_limited(agent: Agent) -> None:
    await _look_around(agent, "I will start from the changelog.", "CHANGELOG.md")
    await agent.rate_limited(1, 20)
    await agent.rate_limited(2, 240)
    await agent.think(10)
    await agent.say("The release notes are drafted.")


def steady(*paths: str) -> Script:
    """Healthy work, for about a minute a path."""

    async def script(agent: Agent) -> None:
        await _look_around(agent, "I will take this one file at a time.", *paths)
        for path in paths:
            await agent.think(24)
            await agent.say(f"Next is {path}. Its public names stay as they are.")
            await agent.tool("edit", path, 4)
            await agent.think(5)
            await agent.shell(f"make check FILE={path}", 22, _test_lines(15))
        await _wrap_up(agent, "Every file is done, and the checks pass.")

    return script


async def delegating(agent: Agent) -> None:
    await _look_around(agent, "Two subagents can review this side by side.", "src/app.py")
    await agent.think(5)
    await agent.subagents(
        ("Check the handlers", steady("src/routes.py", "src/forms.py", "src/views.py")),
        ("Check the queries", steady("src/db.py", "src/search.py", "src/reports.py")),
        resumed=carry_on(),
    )
    await _wrap_up(agent, "The review found two unescaped inputs. Both are fixed.")


async def going_in_circles(agent: Agent) -> None:
    await _look_around(agent, "The setting must be defined somewhere.", "src/settings.py")
    for _ in range(60):
        await agent.think(6)
        await agent.tool("grep", "LEGACY_TAX_MODE", 2)


async def failing(agent: Agent) -> None:
    await _look_around(agent, "I will read the whole log first.", "logs/import.log")
    raise SimulatedFailureError("The prompt is longer than the model's context")


async def asking_in_prose(agent: Agent) -> None:
    """A whole piece of work, which ends in a long answer and a question."""
    agent.record.plan(*texts.INVOICE_STEPS, done=0)
    await _look_around(agent, "I will reproduce it on INV-2041 first.", "src/billing/invoice.py")
    for path, diff in texts.INVOICE_DIFFS.items():
        await agent.tool("edit", path, 2, diff=diff)
    await agent.shell("pytest -q tests/billing", 8, _test_lines(10))
    agent.record.plan(*texts.INVOICE_STEPS, done=3)
    await agent.say(texts.INVOICE_ANSWER)


async def committing(agent: Agent) -> None:
    await _look_around(agent, "I will run the tests, then commit.", "src/tax.py")
    await agent.shell("pytest -q", 8, _test_lines(10))
    await agent.blocked("git commit", Input("vim", "editor"))
    await agent.think(2)
    await agent.say("It opened an editor. I will pass the message instead.")
    await agent.shell('git commit -m "Charge VAT by country"', 1, ["3 files changed"])
    await agent.say("The tax work is committed.")


async def shipping(agent: Agent) -> None:
    """A rule of the demo's denies its push, so it finishes with its work undone."""
    await _look_around(agent, "The fix is on the branch already.", "CHANGELOG.md")
    line = "git push --force origin main"
    await agent.shell(line, 2, ["forced update"], ask=_command(line, "git push *"))


async def planning(agent: Agent) -> None:
    await _look_around(agent, "I will plan this before I touch anything.", "src/search.ts")
    await agent.tool("plan", "Move search to Postgres", 1, plan_ask("", "", texts.PLAN))
    await _wrap_up(agent, "That is as far as I can take search today.")


async def signing_in_to_a_server(agent: Agent) -> None:
    await _look_around(agent, "I need the open tickets for this.", "TRIAGE.md")
    why = "only the agent's own terminal can answer this"
    title, detail = "Sign in to the tracker", "The MCP server “tracker” wants you to sign in."
    await agent.dialog(terminal_only_ask("", "", why, title=title, detail=detail), 60)
    await _wrap_up(agent, "The tickets are sorted.")


async def spending(agent: Agent) -> None:
    """It opens near the demo's budget for a run."""
    agent.spend(620_000)
    await steady(*(f"admin/page_{n}.tsx" for n in range(1, 9)))(agent)
