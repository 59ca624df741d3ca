"""The report of `compare`."""

from cpfl_opt.api.algorithms import BASELINES
from cpfl_opt.api.comparison import Comparison, Row
from cpfl_opt.plots.values import plot_comparison
from cpfl_opt.plots.words import counted, measure_of, percent
from cpfl_opt.report import markup
from cpfl_opt.report.layout import Page, Status
from cpfl_opt.report.markup import Html, paragraph, section, table, tag
from cpfl_opt.report.pages.closing import Certificate, game_section, repetition
from cpfl_opt.report.pages.partitions import drawn, partition_sections
from cpfl_opt.report.pages.solve import NO_CERTIFICATE, status_of
from cpfl_opt.report.pages.witnesses import verdict_word, witnesses_shown
from cpfl_opt.stability.concepts import MEANINGS

_MOST_DRAWN = 4
_GAPS = "A gap is the difference of two values over the larger one, without what all partitions share."


def comparison_page(comparison: Comparison, certificate: Certificate) -> Page:
    optimum, best = comparison.optimum, comparison.best
    game, rows = optimum.game, [best, *comparison.values()]
    figures = [
        ("algorithm", "coalitions", measure_of(game), "gap (%)", "seconds", "remark"),
        *map(_figures, rows),
    ]
    skipped = [(markup.name(name), why) for name, why in comparison.skipped.items()]
    sections = [
        section(
            "The values",
            markup.figure(plot_comparison(comparison), _GAPS),
            table(figures),
            *[table([("not run", "why"), *skipped])] * bool(skipped),
        ),
        *_stability_sections(comparison, [row for row in rows if row.concepts is not None]),
        *partition_sections(game, best.run.answer, f"The {best.run.algorithm}"),
        *_other_sections(comparison),
        game_section(game),
        _verification(comparison),
    ]
    headline = {} if best.value is None else {best.run.algorithm: f"{best.value:.8g}"}
    return Page(
        "Algorithms beside the optimum",
        f"How close does each algorithm come to the best {measure_of(game)}, and are its coalitions stable?",
        _answer(comparison),
        _status(comparison),
        headline | {"algorithms": str(len(comparison))},
        sections,
    )


def _answer(comparison: Comparison) -> str:
    optimum = comparison.optimum
    if optimum.value is None:
        return "No partition can form." if optimum.status == "infeasible" else "The optimum was not found."
    text = f"The {comparison.best.run.algorithm} has a {measure_of(optimum.game)} of {optimum.value:.8g}."
    gaps = {name: row.gap for name, row in comparison.items() if row.gap is not None}
    if not gaps:
        return text
    least = min(gaps.values())
    closest = ", ".join(name for name, gap in gaps.items() if gap == least)
    target = "" if optimum.status == "optimal" else " to the bound"
    gap = f"a gap of {percent(least)}" if least else "no gap"
    return f"{text} Closest among the algorithms: {closest}, with {gap}{target}."


def _status(comparison: Comparison) -> Status:
    word, tone, meaning = status_of(comparison.optimum)
    meaning = meaning.replace("such ", "")
    if cut := sum(bool(row.run.stopped) for row in comparison.values()):
        meaning += f" A limit stopped {counted(cut, 'algorithm')} early."
    return Status(f"The optimum: {word.lower()}", "caution" if comparison.stopped else tone, meaning)


def _figures(row: Row) -> tuple[object, ...]:
    one = row.run
    gap = None if row.gap is None else float(f"{100 * row.gap:.3g}")
    return (
        markup.name(one.algorithm),
        None if one.answer is None else len(one.answer),
        one.value,
        gap,
        round(one.seconds, 3),
        row.remark,
    )


def _stability_sections(comparison: Comparison, judged: list[Row]) -> list[Html]:
    if not judged:
        return []
    header = ("concept", *(markup.name(row.run.algorithm) for row in judged))
    rows = [
        (
            tag("abbr", concept, title=MEANINGS[concept], style="white-space:nowrap"),
            *(verdict_word(row.concepts[concept].holds) for row in judged),
        )
        for concept in judged[0].concepts
    ]
    parts = [table([header, *rows])]
    if comparison.optimum.proof == "numerical":
        parts.append(markup.note("These verdicts are numerical, and hold on a grid of agents."))
    for row in judged:
        if row.run.algorithm not in BASELINES:
            chosen = {name: verdict for name, verdict in row.concepts.items() if name in comparison.witnessed}
            parts += witnesses_shown(comparison.optimum.game, chosen, f"{row.run.algorithm}: the witness ")
    return [section("Stability", *parts)]


def _other_sections(comparison: Comparison) -> list[Html]:
    others = [
        row.run
        for name, row in comparison.items()
        if name not in BASELINES
        and row.run.answer is not None
        and row.run.answer != comparison.best.run.answer
    ]
    parts = [
        part
        for one in others[:_MOST_DRAWN]
        for part in (tag("h3", one.algorithm), drawn(one.game, one.answer))
    ]
    more = [paragraph(f"{len(others) - _MOST_DRAWN:,} more are not drawn.")] * (len(others) > _MOST_DRAWN)
    return [section("Where algorithms end elsewhere", *parts, *more)] * bool(others)


def _verification(comparison: Comparison) -> Html:
    if comparison.optimum.proof == "numerical":
        return repetition(NO_CERTIFICATE, "compare INSTANCE")
    count = comparison.optimum.finding.problem.coalitions
    demand = f" --coalitions {count}" * (count is not None)
    return repetition(
        "The optimum and each algorithm's verdicts have certificates of their own, which a separate checker "
        "works through in exact arithmetic:",
        f"solve INSTANCE{demand} --certificate optimum.json",
        "verify optimum.json INSTANCE",
        "run ALGORITHM INSTANCE -o result.json",
        "check INSTANCE result.json --certificate verdicts.json",
        "verify verdicts.json INSTANCE",
    )
