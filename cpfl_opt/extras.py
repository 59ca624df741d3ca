"""The optional dependencies, and what to say when one is missing."""

from importlib import import_module
from typing import Literal, NamedTuple

from cpfl_opt.errors import InputError


class MissingExtra(InputError, ImportError):
    """An optional dependency is not installed. The message has the command that installs it."""


class Extra(NamedTuple):
    need: str
    module: str
    package: str


EXTRAS = {
    "plot": Extra("reports and plots need Matplotlib", "matplotlib.figure", "matplotlib"),
    "dask": Extra("a scheduler needs Dask", "distributed", "distributed"),
    "train": Extra("the MNIST digits come from mlxtend", "mlxtend.data", "mlxtend"),
    "testing": Extra("the strategies need Hypothesis", "hypothesis", "hypothesis"),
}


def require(name: Literal["plot", "dask", "train", "testing"]) -> None:
    """Refuse to go on without an extra. Call it before any long work."""
    extra = EXTRAS[name]
    try:
        import_module(extra.module)
    except ImportError as error:
        # We are on no package index, so `pip install cpfl-opt[plot]` would fail or fetch a stranger's code.
        raise MissingExtra(
            f'{extra.need} ({error}): run pip install {extra.package}, or in a clone pip install ".[{name}]"'
        ) from None
