"""Settings that send a small game down the paths meant for large ones."""

from cpfl_opt.stability.search import ladder

ROUTES = {
    "enumeration": {
        "direct": {},
        "priced": {"optimum.enumeration._FEW_AGENTS": 0},
        "repriced": {
            "optimum.enumeration._FEW_AGENTS": 0,
            "optimum.closing._LIST_SIZES": [2, 4, 16, 64, 1024],
            "optimum.closing._FEW_NEAR_TIES": 0,
        },
    },
    "intervals": {
        "direct": {},
        "rounded": {
            "optimum.intervals.rounded.repays": lambda *details: True,
            "optimum.intervals.search.FEW_POINTS": 0,
        },
    },
    "size-profiles": {"direct": {}},
    "branch-and-price": {
        "direct": {},
        "branching": {
            "optimum.branch_and_price.search._FEW_COLUMNS": 0,
            "optimum.branch_and_price.search._COMBINING": (),
        },
        "annealing": {
            "optimum.branch_and_price.search._LEAST_ANNEALED": 0,
            "games.hedonic.local_search._REGION_CLUSTERS": 2,
            "games.hedonic.local_search._REGION_BLOCKS": 2,
            "games.hedonic.descent._SEEDS_A_PATCH": 4,
            "games.hedonic.descent._FEW_STEPS": 0,
        },
    },
    "pricing": {
        "direct": {},
        "boxes": {"games.hedonic.pricing.list_methods": lambda *details: ["boxes"]},
        "agents": {"games.hedonic.pricing.list_methods": lambda *details: ["agents"]},
    },
    "check": {
        "direct": {},
        "large": {
            "stability.standing.MOST_PLAIN": 0,
            "stability.blocking._FEWEST_TO_PROBE": 4,
            "games.hedonic.blocking._HEAD_START": 0,
            "stability.regrouping._FEWEST_TO_OPTIMISE": 4,
            "stability.regrouping._FIRST_TRIES": 4,
            "checker.stability.blocking.MOST_TRIED_PLAINLY": 0,
            "checker.stability.regrouping._FEW_UNIONS": 4,
        },
    },
    "stable": {
        "direct": {},
        "deepening": (
            _DEEPENING := {
                "stability.search.strategy._FIRST_DIVE": -(10**9),
                "stability.search.walk._WORK_PER_CALL": 1,
            }
        ),
        "cliques": (_CLIQUES := {**_DEEPENING, "stability.search.rounds._PLAIN_WORK": -1}),
        "upwards": (
            _UPWARDS := {
                "stability.search.strategy._FEW_AGENTS": 0,
                "stability.search.strategy._SMALL_POOL": 0,
                "stability.search.strategy._POOL_PER_LIST": 0,
                "stability.search.ladder._FIRST_LISTED": 2,
            }
        ),
        "upwards with cliques": _UPWARDS | _CLIQUES,
        "priced": {
            **_UPWARDS,
            "stability.search.ladder._by_scans": lambda *given: ladder._by_pricing(*given),
            "stability.search.referee._FEW_AGENTS": 0,
        },
    },
}


def force(monkeypatch, part, route):
    for name, setting in ROUTES[part][route].items():
        monkeypatch.setattr(f"cpfl_opt.{name}", setting)
