"""The report of `sweep`."""

from collections import Counter
from itertools import islice

from cpfl_opt.api.display import Rows
from cpfl_opt.plots.words import counted
from cpfl_opt.report import markup
from cpfl_opt.report.layout import Page, Status
from cpfl_opt.report.markup import Html, note, paragraph, section, table
from cpfl_opt.report.pages.closing import Certificate, repetition
from cpfl_opt.studies.sweep.charts import charts_of
from cpfl_opt.studies.sweep.result import Sweep

_MOST_CHARTS = 30
_MOST_ROWS = 200
_MOST_CAUSES = 15
_MEANS = "A mean covers only the rows that have the figure, and the others are counted beside it."


def sweep_page(sweep: Sweep, certificate: Certificate) -> Page:
    plan = sweep.plan
    seeds = plan.seeds if isinstance(plan.seeds, int) else len(plan.seeds)
    families = ", ".join(dict.fromkeys(family["name"] for family in plan.families))
    questions = [f"How do these algorithms fare: {', '.join(plan.algorithms)}?"] * bool(plan.algorithms)
    questions += [f"What does stability cost under {' and under '.join(plan.prices)}?"] * bool(plan.prices)
    counts = ", ".join(f"{n:,} {status.replace('_', ' ')}" for status, n in sweep.statuses.items() if n)
    return Page(
        plan.title or "A sweep",
        f"{' '.join(questions)} The games are drawn at random (family: {families}), at "
        f"{counted(plan.points, 'setting')} with {counted(seeds, 'seed')} each.",
        f"{sweep.done:,} of {counted(plan.size, 'row')} are done{f': {counts}' * bool(counts)}.",
        _status(sweep),
        {"games": f"{plan.points * seeds:,}", "rows": f"{sweep.done:,}"},
        [
            *_plot_sections(sweep),
            *_summary_sections(sweep),
            *_row_sections(sweep),
            _plan_section(sweep),
            repetition(
                "A sweep writes no certificates, but its games depend only on the plan. Run it again, or "
                "draw one row's game from its family, settings and seed, and solve that with a certificate:",
                "sweep PLAN -o NEW-FOLDER",
                "generate FAMILY --seed SEED --set KEY=VALUE -o game.json",
                "solve game.json --certificate certificate.json",
                "verify certificate.json game.json",
            ),
        ],
    )


def _status(sweep: Sweep) -> Status:
    basis = f"These are measurements on random games, not theorems. {_MEANS}"
    if not sweep.complete:
        cause = f": {sweep.stopped}" * bool(sweep.stopped)
        return Status("Stopped early", "caution", f"The sweep is unfinished{cause}. {basis}")
    if missing := sum(sweep.statuses[status] for status in ("time_out", "error", "crashed", "lost")):
        return Status(f"Finished, with {counted(missing, 'row')} unanswered", "caution", basis)
    return Status("Finished", "good", basis)


def _plot_sections(sweep: Sweep) -> list[Html]:
    charts = list(charts_of(sweep))
    figures = [markup.figure(chart.draw(), chart.caption) for chart in charts[:_MOST_CHARTS]]
    more = [note(f"These are {_MOST_CHARTS} of {len(charts):,} plots.")] * (len(charts) > _MOST_CHARTS)
    return [section("The plots", *figures, *more)] * bool(charts)


def _summary_sections(sweep: Sweep) -> list[Html]:
    parts = []
    tables: list[Rows] = [block for block in sweep.blocks() if not isinstance(block, str)]
    for header, *rows in tables:
        cells = ([markup.name(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
        parts.append(table([[title.replace("_", " ") for title in header], *islice(cells, _MOST_ROWS)]))
        parts += [note(f"{len(rows) - _MOST_ROWS:,} more rows are in summary.csv.")] * (
            len(rows) > _MOST_ROWS
        )
    return [section("The summary", paragraph("Gaps are shares here: 0.05 is 5%."), *parts)] * bool(parts)


def _row_sections(sweep: Sweep) -> list[Html]:
    causes: Counter[tuple[str, str]] = Counter()
    versions = set()
    for row in sweep.rows():
        versions.add(row["versions"])
        task = row["algorithm"] or row["concept"]
        if row["status"] != "ok":
            causes[
                task, row["status"].replace("_", " ") + f": {row['message']}"[:200] * bool(row["message"])
            ] += 1
        elif row.get("price_status") not in (None, "defined"):
            causes[task, f"undefined: {row['price_status']}"] += 1
    rows = [(count, markup.name(task), cause) for (task, cause), count in causes.most_common(_MOST_CAUSES)]
    more = [note("Rarer causes are in results.csv.")] * (len(causes) > _MOST_CAUSES)
    stated = [paragraph(line) for line in sorted(filter(None, versions))]
    return [
        *[section("Rows without a figure", table([("rows", "of", "cause"), *rows]), *more)] * bool(rows),
        *[section("The versions used", *stated)] * bool(stated),
    ]


def _plan_section(sweep: Sweep) -> Html:
    rows = [
        (family["name"], key, markup.name(", ".join(map(str, values))))
        for family in sweep.plan.families
        for key, values in (family["grid"] or {"": ["the defaults"]}).items()
    ]
    return section("The families", table([("family", "setting", "values"), *rows[:_MOST_ROWS]]))
