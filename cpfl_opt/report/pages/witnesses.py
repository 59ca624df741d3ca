"""Verdicts on stability, and the deviations that show a failure."""

from collections.abc import Mapping
from itertools import islice
from typing import Any

from cpfl_opt.plots.words import outcome_of
from cpfl_opt.report import markup
from cpfl_opt.report.layout import toned
from cpfl_opt.report.markup import Html, joined, note, paragraph, section, table, tag
from cpfl_opt.report.pages.partitions import spelt
from cpfl_opt.stability.concepts import MEANINGS
from cpfl_opt.stability.instability import Instability
from cpfl_opt.stability.witness import Witness

_WORDS = {True: ("holds", "good"), False: ("fails", "bad"), None: ("undecided", "caution")}
_MOST_MEMBERS = 12
_MOST_MOVES = 40


def verdict_word(holds: bool | None) -> Html:
    return toned(*_WORDS[holds])


def demanded(concepts: tuple[str, ...]) -> str:
    return "Stable means here that " + ", and that ".join(f"{MEANINGS[c]} ({c})" for c in concepts) + "."


def verdict_table(verdicts: Mapping[str, Any]) -> Html:
    rows = [
        (
            tag("span", name, style="white-space:nowrap"),
            verdict_word(verdict.holds),
            MEANINGS[name] + f" (not decided: {verdict.stopped})" * (verdict.holds is None),
        )
        for name, verdict in verdicts.items()
    ]
    return table([("concept", "verdict", "it holds if"), *rows])


def witnesses_shown(game: Any, verdicts: Mapping[str, Any], whose: str = "") -> list[Html]:
    """Each witness once, under all the concepts that it refutes."""
    refuted: dict[Html, list[str]] = {}
    for concept, verdict in verdicts.items():
        if verdict.witness is not None:
            refuted.setdefault(
                joined([paragraph(verdict.witness), *_figures(game, verdict.witness)]), []
            ).append(concept)
    return [
        joined(
            [
                tag(
                    "h3",
                    f"{whose}against {', '.join(concepts)}" if whose else f"Against {', '.join(concepts)}",
                ),
                shown,
            ]
        )
        for shown, concepts in refuted.items()
    ]


def instability_sections(instability: Instability | None) -> list[Html]:
    if instability is None:
        return []
    moves, cycle = instability.moves, instability.kind == "cycle"
    rows = [
        (number, spelt(move.standing.game, move.standing.coalitions), str(move))
        for number, move in enumerate(moves[:_MOST_MOVES], start=1)
    ]
    text = (
        f"Improving moves go round in a cycle of {len(moves):,} steps: the last leads back to the first."
        if cycle
        else "Improving moves lead to a dead end: those left behind cannot form any allowed group."
    )
    ending = note("These moves illustrate the answer. The proof covers every partition.")
    return [
        section("Why nothing settles", paragraph(text), table([("step", "partition", "move"), *rows]), ending)
    ]


def _figures(game: Any, witness: Any) -> list[Html]:
    outcome = outcome_of(game)
    if isinstance(witness, Witness):
        count = len(witness.exact)
        homes = {name: number for number, names in enumerate(witness.coalitions, start=1) for name in names}
        telling = sorted(witness.exact, key=lambda name: (name != witness.mover, witness.changes[name]))
        names = sorted(telling[:_MOST_MEMBERS], key=homes.__getitem__)
        rows: list[Any] = [("agent", "new coalition", f"{outcome} now", f"{outcome} after", "")] + [
            (
                markup.name(name),
                homes[name],
                *map(float, witness.exact[name]),
                ("loses", "ties", "gains")[witness.changes[name] + 1],
            )
            for name in names
        ]
        if len(witness.formed) == 1:
            rows = [(row[0], *row[2:]) for row in rows]
    else:
        before, after = witness.before, witness.after
        count, who = len(before), "agent of the grid" if hasattr(witness, "positions") else "agent at"
        rows = [
            (who, "error now", "error after"),
            *((at, before[at], after[at]) for at in islice(before, _MOST_MEMBERS)),
        ]
    more = note(f"{count - _MOST_MEMBERS:,} more agents take part. The option --json lists them all.")
    return [table(rows), *[more] * (count > _MOST_MEMBERS)]
