"""A result as one self-contained HTML page."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from cpfl_opt.api.checking import Verdicts
from cpfl_opt.api.comparison import Comparison
from cpfl_opt.api.continuum import DensitySolution
from cpfl_opt.api.continuum_checking import DensityVerdicts
from cpfl_opt.api.pricing import Price
from cpfl_opt.api.solution import Solution
from cpfl_opt.errors import InputError, quoted
from cpfl_opt.extras import require
from cpfl_opt.files.sources import Location
from cpfl_opt.files.writing import write_text
from cpfl_opt.plots.canvas import house_style
from cpfl_opt.report.layout import Page, document
from cpfl_opt.report.pages.check import verdict_page
from cpfl_opt.report.pages.closing import Certificate
from cpfl_opt.report.pages.compare import comparison_page
from cpfl_opt.report.pages.price import price_page
from cpfl_opt.report.pages.solve import density_page, solution_page
from cpfl_opt.report.pages.sweep import sweep_page
from cpfl_opt.studies.sweep.result import Sweep

_PAGES: dict[type, Callable[[Any, Certificate], Page]] = {
    Solution: solution_page,
    DensitySolution: density_page,
    Verdicts: verdict_page,
    DensityVerdicts: verdict_page,
    Price: price_page,
    Comparison: comparison_page,
    Sweep: sweep_page,
}


def report_html(result: Any, *, title: str | None = None, certificate: Certificate = None) -> str:
    """The page for a result of `solve`, `check`, `price`, `compare` or `sweep`.

    `certificate` is what `result.certificate()` returned. Up to 2 MB of it are attached to the page.
    """
    if type(result) not in _PAGES:
        raise InputError(f"expected a result of solve, check, price, compare or sweep, not {quoted(result)}")
    if certificate is not None and (
        not isinstance(certificate, dict) or certificate.get("result") != result.to_dict()
    ):
        raise InputError("the certificate is not this result's: give what its certificate() returns")
    with house_style():
        return document(_PAGES[type(result)](result, certificate), title)


def write_report(
    result: Any, path: Location, *, title: str | None = None, certificate: Certificate = None
) -> None:
    """Save `report_html` to a file, whole or not at all."""
    prepare_report(path)
    write_text(path, report_html(result, title=title, certificate=certificate))


def prepare_report(path: Location) -> None:
    """Refuse another suffix than .html, or a missing Matplotlib. Call this before a long search."""
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path}: a report is a file whose name ends in .html")
    require("plot")
