"""Who plays what: for each scene, the simulated servers and their root sessions."""

from dataclasses import dataclass, replace

from unstick._runtimes.demo import scripts
from unstick._runtimes.demo.agent import Script

# What `unstick demo` runs: its scene, and the config that gives that scene a budget and a rule.
TOUR = "tour"
TOUR_CONFIG = """\
# The demo's own settings. They are thrown away when it closes.
[budget]
cost = 5

[[asks.rules]]
permission = "bash"
pattern = "git push --force*"
action = "deny"
"""


@dataclass(frozen=True, slots=True)
class Role:
    project: str
    title: str
    script: Script
    age: float  # how long before the scene opens its turn began
    repeats: bool = True
    attended: bool = True  # false: nobody is waiting to prompt it again


@dataclass(frozen=True, slots=True)
class Server:
    url: str
    roles: tuple[Role, ...]
    movable_timers: bool = True
    lost_after: float | None = None


def scene_servers(scene: str) -> tuple[Server, ...]:
    steady = scripts.steady
    refactor = Role("shop-api", "Refactor checkout", scripts.refactor, 320)
    rounding = Role("shop-api", "Fix rounding in totals", scripts.editing("src/cart.py"), 85)
    flaky = Role("shop-api", "Fix the flaky stock test", scripts.flaky_test, 75)
    sign_in = Role("storefront", "Add sign-in", scripts.sign_in, 60)
    build = Role("storefront", "Upgrade the bundler", scripts.build, 130)
    download = Role("ranking", "Evaluate the new ranker", scripts.download, 270)
    notes = Role("ranking", "Draft the release notes", scripts.rate_limited, 110)
    review = Role("shop-api", "Review input handling", scripts.delegating, 120)
    finished = (
        Role("shop-api", "Add request logging", steady("src/log.py"), 700, False, attended=False),
        Role("shop-api", "Update the README", steady("README.md"), 500, False, attended=False),
    )
    types = steady("src/cart.ts", "src/menu.ts", "src/search.ts", "src/api.ts")
    crowd = (
        Role("infra", "Clear old builds", scripts.asking_to_run("rm -rf dist", "rm *"), 62),
        Role(
            "infra",
            "Roll out the cache",
            scripts.asking_to_run("terraform apply -target=module.cache", "terraform apply *"),
            52,
        ),
        Role("infra", "Tidy the pipelines", steady("ci/test.yml", "ci/ship.yml", "ci/doc.yml"), 70),
        Role("ranking", "Cache the features", steady("features.py", "store.py", "cli.py"), 95),
        Role("shop-api", "Remove the old tax mode", scripts.going_in_circles, 140),
        Role("ranking", "Debug the nightly import", scripts.failing, 200),
    )
    usual = (refactor, rounding, flaky, download, notes, *finished)
    scenes: dict[str, tuple[tuple[Role, ...], tuple[Role, ...]]] = {
        "default": (usual, (sign_in, build)),
        TOUR: (
            (
                refactor,
                replace(flaky, age=194),
                Role("shop-api-tax", "Commit the tax work", scripts.committing, 70),
                Role(
                    "shop-api-rounding", "Fix invoice rounding", scripts.asking_in_prose, 66, False
                ),
                Role("shop-api", "Remove the old tax mode", scripts.going_in_circles, 140),
                replace(rounding, age=39),
                Role("shop-api", "Ship the hotfix", scripts.shipping, 38, False, attended=False),
                *finished,
                download,
                notes,
                Role("ranking", "Debug the nightly import", scripts.failing, 35, repeats=False),
                Role("ranking", "Triage the tickets", scripts.signing_in_to_a_server, 24),
            ),
            (
                Role("storefront", "Port the admin pages", scripts.spending, 150),
                build,
                replace(sign_in, age=33),
                Role("storefront-search", "Move search to Postgres", scripts.planning, 25),
            ),
        ),
        "calm": (
            (review, download, *finished),
            (build, Role("storefront", "Add strict types", types, 100)),
        ),
        "busy": ((*usual, review, *crowd), (sign_in, build)),
        "diff": (
            (
                Role(
                    "shop-api",
                    "Use exact money everywhere",
                    scripts.editing("src/prices.py", scripts.long_diff(2000)),
                    85,
                ),
                flaky,
            ),
            (build,),
        ),
        "lost": ((refactor, flaky), (build,)),
        "empty": ((), ()),
    }
    if scene not in scenes:
        raise ValueError(f"no demo scene is called {scene!r}; there are {', '.join(scenes)}")
    first, second = scenes[scene]
    servers = (
        Server("demo:one", first, lost_after=2 if scene == "lost" else None),
        Server("demo:two", second, movable_timers=False),
    )
    return tuple(server for server in servers if server.roles)
