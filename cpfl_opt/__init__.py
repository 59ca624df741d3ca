"""Exact solver and verifier for coalition formation in federated learning."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Loaded on first use, which keeps start-up short and lets the checker run without the rest.
_HOMES = {
    "InputError": "errors",
    "Game": "games.game",
    "Hedonic": "games.hedonic.game",
    "Silo": "games.silo.game",
    "Table": "games.table",
    "Density": "games.density.game",
    "Partition": "games.partition",
    "load": "files.instances",
    "save": "files.instances",
    "export": "files.export",
    "solve": "api.solving",
    "Solution": "api.solution",
    "verify": "api.certificates",
    "check": "api.checking",
    "price": "api.pricing",
    "deviation_graph": "stability.graph",
    "to_pyomo": "milp.models",
    "run": "api.running",
    "compare": "studies.compare",
    "generate": "studies.families",
    "oracle": "studies.oracle",
    "hunt": "studies.hunt",
    "sweep": "studies.sweep",
    "shares": "api.sharing",
    "fit": "files.learning",
    "train": "files.learning",
    "write_report": "report.writing",
    "report_html": "report.writing",
    "plot_coalitions": "report.plots.coalitions",
    "plot_gains": "report.plots.coalitions",
    "plot_price": "report.plots.values",
    "plot_comparison": "report.plots.values",
    "plot_sweep": "report.plots.sweep",
    "write_sweep_plots": "report.plots.sweep",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
