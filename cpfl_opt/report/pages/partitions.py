"""The sections that show one partition: its coalitions, and what its agents gain."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cpfl_opt.games.capabilities import Located, Pooled
from cpfl_opt.games.density.regions import Regions
from cpfl_opt.games.game import Game
from cpfl_opt.games.names import Members
from cpfl_opt.games.partition import Partition
from cpfl_opt.plots.bars import MOST_BARS, BarPicture
from cpfl_opt.plots.canvas import PALETTE, figure_of
from cpfl_opt.plots.coalitions import MOST_GAIN_BARS, Arrangement, draw_gains
from cpfl_opt.plots.density import DensityPicture, draw_errors
from cpfl_opt.plots.words import counted, measure_of, outcome_of
from cpfl_opt.report import markup
from cpfl_opt.report.markup import Html, joined, note, paragraph, section, table, tag

MOST_AGENTS = 300
"""Up to so many are all named. Above, tables show the extremes."""
_EXTREMES = 15
_MOST_COALITIONS = 40
_SOME_NAMES = 8
_MOST_SPELT = 40
_IN_FULL = "The option -o FILE.csv of solve, check and price lists every agent."


def partition_sections(
    game: Any, answer: Partition | Regions | None, title: str = "The coalitions"
) -> list[Html]:
    if answer is None:
        return []
    if isinstance(answer, Regions):
        return [section(title, drawn(game, answer), _region_table(answer)), _error_section(answer)]
    arrangement = Arrangement(game, answer)
    return [
        section(title, _figure(arrangement.picture), _coalition_table(arrangement)),
        _gain_section(arrangement),
    ]


def drawn(game: Any, answer: Partition | Regions) -> Html:
    return _figure(
        DensityPicture(answer) if isinstance(answer, Regions) else Arrangement(game, answer).picture
    )


def coalitions_shown(game: Game, partition: Partition) -> list[Html]:
    arrangement = Arrangement(game, partition)
    return [_figure(arrangement.picture), _coalition_table(arrangement), paragraph(_tally(arrangement))]


def members_named(game: Game, members: Members, most: int) -> Html:
    more = [f"and {len(members) - most:,} more"] * (len(members) > most)
    return joined([*map(markup.name, game.names.of(members[:most])), *more], ", ")


def spelt(game: Game, coalitions: Sequence[Members]) -> Html:
    """A partition on one line."""
    most = _MOST_SPELT if game.size <= _MOST_SPELT else _SOME_NAMES
    parts = [joined(["{", members_named(game, members, most), "}"]) for members in coalitions[:most]]
    more = [f"and {len(coalitions) - most:,} more"] * (len(coalitions) > most)
    return joined([*parts, *more], " ")


def _figure(picture: Any) -> Html:
    return markup.figure(figure_of(picture.draw()), picture.caption)


def _numbered(at: int, shade: int | None) -> Html:
    style = f"border-color:{'transparent' if shade is None else PALETTE[shade]}"
    return tag("span", at + 1, class_="swatch", style=style)


def _coalition_table(arrangement: Arrangement) -> Html:
    game, partition, picture = arrangement.game, arrangement.partition, arrangement.picture
    whole, sizes = game.size <= MOST_AGENTS, np.bincount(partition.labels)
    shown = np.arange(len(sizes))
    if not whole and len(sizes) > _MOST_COALITIONS:
        shown = np.argsort(-sizes, kind="stable")[:_EXTREMES]
    coloured = not isinstance(picture, BarPicture) or len(sizes) <= MOST_BARS
    coalitions = [tuple(np.flatnonzero(partition.labels == at).tolist()) for at in shown]
    columns: dict[str, Any] = {
        "coalition": [_numbered(at, picture.shades[at] if coloured else None) for at in shown.tolist()],
        "size": sizes[shown].tolist(),
    }
    if isinstance(game, Located | Pooled):
        columns["samples"] = np.bincount(partition.labels, game.exact_samples.floats)[shown].tolist()
    columns[measure_of(game)] = [float(game.sense * game.worth(members)) for members in coalitions]
    columns["members"] = [members_named(game, ms, MOST_AGENTS if whole else _SOME_NAMES) for ms in coalitions]
    cut = f"These are the {len(shown)} largest of {len(sizes):,} coalitions. {_IN_FULL}"
    return joined([_by_columns(columns), *[note(cut)] * (len(shown) < len(sizes))])


def _gain_section(arrangement: Arrangement) -> Html:
    game, amounts = arrangement.game, arrangement.gains.amounts
    caption = (
        f"How much {'lower' if game.sense < 0 else 'higher'} each agent's {outcome_of(game)} is than alone."
    )
    if game.size > MOST_GAIN_BARS and np.isnan(amounts).any():
        caption += " Agents who cannot stay alone are left out."
    parts = [paragraph(_tally(arrangement)), markup.figure(figure_of(draw_gains(arrangement)), caption)]
    if game.size <= MOST_AGENTS:
        parts.append(_agent_table(arrangement, list(range(game.size))))
    elif len(ranked := np.argsort(amounts, kind="stable")[: np.count_nonzero(~np.isnan(amounts))]):
        for title, chosen in (("smallest", ranked[:_EXTREMES]), ("largest", ranked[::-1][:_EXTREMES])):
            parts += [tag("h3", f"The {title} gains"), _agent_table(arrangement, chosen.tolist())]
        parts.append(note(_IN_FULL))
    return section("What each agent gains", *parts)


def _tally(arrangement: Arrangement) -> str:
    signs = arrangement.gains.signs
    groups = {
        "better off than alone": signs > 0,
        "as well off as alone": signs == 0,
        "worse off than alone": signs < 0,
        "unable to stay alone": np.isnan(signs),
    }
    counts = {words: int(np.count_nonzero(among)) for words, among in groups.items()}
    clauses = [
        f"{count:,} {'is' if count == 1 else 'are'} {words}" for words, count in counts.items() if count
    ]
    nobody = " Nobody is worse off." * (not counts["worse off than alone"])
    if counts["better off than alone"] == len(signs):
        return "Every agent is better off than alone."
    return f"Of {counted(len(signs), 'agent')}, {'; '.join(clauses)}.{nobody}"


def _agent_table(arrangement: Arrangement, agents: list[int]) -> Html:
    game, gains, labels = arrangement.game, arrangement.gains, arrangement.partition.labels
    columns: dict[str, Any] = {
        "agent": [markup.name(game.names[at]) for at in agents],
        "coalition": (labels[agents] + 1).tolist(),
    }
    if isinstance(game, Located | Pooled):
        columns["samples"] = game.exact_samples.floats[agents].tolist()
    if isinstance(game, Pooled):
        homes = (arrangement.partition.coalitions[label] for label in set(labels[agents].tolist()))
        bills = {at: bill for home in homes for at, bill in zip(home, game.bills(home), strict=True)}
        columns["bill"] = [float(bills[at]) for at in agents]
        if any(budgets := [None if (b := game.budgets[at]) is None else float(b) for at in agents]):
            columns["budget"] = budgets
    outcome = outcome_of(game)
    columns[f"{outcome} alone"] = gains.alone[agents].tolist()
    columns[f"{outcome} here"] = gains.outcomes[agents].tolist()
    columns["gain"] = gains.amounts[agents].tolist()
    loses = tag("strong", "loses", class_="bad")
    columns[""] = [
        loses if s < 0 else "cannot stay alone" if np.isnan(s) else "" for s in gains.signs[agents]
    ]
    return _by_columns(columns)


def _region_table(regions: Regions) -> Html:
    header, *rows = regions.rows()
    shades = DensityPicture(regions).shades
    shown = [
        (
            _numbered(at, shades[at]),
            *row[1:-1],
            markup.name(f"{row[-1]:.6g}" if regions.sites is None else row[-1]),
        )
        for at, row in enumerate(rows[:_MOST_COALITIONS])
    ]
    cut = f"These are the first {len(shown)} of {len(rows):,} coalitions. The option --json lists them all."
    return joined([table([("coalition", *header[1:]), *shown]), *[note(cut)] * (len(shown) < len(rows))])


def _error_section(regions: Regions) -> Html:
    text = (
        "In a continuum a single agent has no samples of its own, so staying alone is no option. "
        "The baseline here is one model for everybody."
    )
    caption = "The agents' errors. The highest ones may lie above the picture."
    return section(
        "What each agent gains",
        paragraph(text),
        markup.figure(figure_of(draw_errors(regions, None)), caption),
    )


def _by_columns(columns: dict[str, Any]) -> Html:
    return table([tuple(columns), *zip(*columns.values(), strict=True)])
