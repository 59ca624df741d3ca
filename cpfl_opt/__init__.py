"""Exact solver and verifier for coalition formation in federated learning."""

from functools import cache
from importlib import import_module

__version__ = "0.2.0"


@cache
def _homes() -> dict[str, str]:
    """The module of each public name, as __init__.pyi lists them."""
    import ast
    import pkgutil

    stub = ast.parse(pkgutil.get_data(__name__, "__init__.pyi") or b"")
    imports = [line for line in stub.body if isinstance(line, ast.ImportFrom)]
    return {alias.name: f"{__name__}.{line.module}" for line in imports for alias in line.names}


def __getattr__(name: str) -> object:
    """Names load on first use, which keeps start-up short and lets the checker run without the rest."""
    if name == "__all__":
        return list(_homes())
    if name not in _homes():
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_homes()[name]), name)


def __dir__() -> list[str]:
    return [*_homes(), "__version__"]
