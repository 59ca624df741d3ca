"""The report of `price`."""

from cpfl_opt.api.pricing import Price
from cpfl_opt.games.partition import Partition
from cpfl_opt.plots.values import plot_price
from cpfl_opt.plots.words import counted, measure_of, percent
from cpfl_opt.report import markup
from cpfl_opt.report.layout import Page, Status
from cpfl_opt.report.markup import Html, note, paragraph, section, table
from cpfl_opt.report.pages.closing import Certificate, exact_verification, game_section
from cpfl_opt.report.pages.partitions import coalitions_shown, partition_sections, spelt
from cpfl_opt.report.pages.solve import MOST_LISTED, options_of, status_of
from cpfl_opt.report.pages.witnesses import demanded, instability_sections

_PRICES = (
    "The price of stability compares the best stable partition with the optimum, and the price of "
    "anarchy the worst. Both are ratios, and 1 means that nothing is lost."
)


def price_page(price: Price, certificate: Certificate) -> Page:
    game = price.game
    command = f"price INSTANCE --concept {','.join(price.concepts)}{options_of(price.optimum)}"
    ratios = {"price of stability": price.price_of_stability, "price of anarchy": price.price_of_anarchy}
    unknown = "undecided" if price.price_status.startswith("undecided") else "undefined"
    sections = [
        _value_section(price),
        *instability_sections(price.best.instability),
        *_partition_sections(price),
        *_census_sections(price),
        game_section(game),
        exact_verification(command + " --list" * (price.census is not None), certificate),
    ]
    return Page(
        "The price of stability",
        f"How much is lost if these {counted(game.size, 'agent')} must form stable coalitions, and not "
        f"the best ones? {demanded(price.concepts)}",
        _answer(price),
        _status(price),
        {name: unknown if ratio is None else f"{ratio:.8g}" for name, ratio in ratios.items()},
        sections,
    )


def _answer(price: Price) -> str:
    least, most = price.cost_of_stability, price.cost_of_anarchy
    if least is None or most is None:
        cause = f": {price.best.reason}" * bool(price.best.reason)
        return (
            f"There are no prices. {price.price_status[0].upper()}{price.price_status[1:]}{cause}."
            if "infeasible" in (price.optimum.status, price.best.status)
            else "The search did not settle both prices."
        )
    undefined = f" A price is undefined: {price.price_status}." * (price.price_status != "defined")
    return (
        f"The optimum has a {measure_of(price.game)} of {price.optimum.value:.8g}. The best stable partition "
        f"{_loss(least)}, and the worst {_loss(most)}.{undefined}"
    )


def _loss(cost: float) -> str:
    return f"is worse by {cost:.6g}" if cost > 0 else "does as well"


def _status(price: Price) -> Status:
    parts = (price.optimum, price.best, price.worst)
    if price.stopped or any(part.status in ("feasible", "unknown") for part in parts):
        cause = price.stopped or "the method can prove no more"
        return Status(
            "Stopped early",
            "caution",
            f"The search ended before it was done: {cause}. The table below says what is proven.",
        )
    if gap := max(part.gap or 0 for part in parts):
        return Status(
            f"Proven to within {percent(gap)}",
            "good",
            "Each of the three values is that close to an exact bound.",
        )
    return Status("Proven", "good", "That was decided in exact arithmetic.")


def _value_section(price: Price) -> Html:
    parts = {"optimum": price.optimum, "best stable": price.best, "worst stable": price.worst}
    rows = [
        (
            name,
            part.value,
            part.bound,
            status_of(part).word.lower() + ": none exists" * (part.status == "infeasible"),
        )
        for name, part in parts.items()
    ]
    plot = (
        [markup.figure(plot_price(price), _PRICES)]
        if any(part.value is not None for part in parts.values())
        else []
    )
    return section(
        "The values", *plot, table([("partition", measure_of(price.game), "bound", "status"), *rows])
    )


def _partition_sections(price: Price) -> list[Html]:
    """Each distinct partition once. The first, which one would sign, comes with every agent's gain."""
    parts = {
        "the best stable partition": price.best,
        "the optimum": price.optimum,
        "the worst stable partition": price.worst,
    }
    roles: dict[Partition, list[str]] = {}
    for role, part in parts.items():
        if part.partition is not None:
            roles.setdefault(part.partition, []).append(role + " so far" * (part.status != "optimal"))
    sections: list[Html] = []
    for partition, (first, *others) in roles.items():
        title = first.capitalize() + f", also {' and '.join(others)}" * bool(others)
        sections += (
            [section(title, *coalitions_shown(price.game, partition))]
            if sections
            else partition_sections(price.game, partition, title)
        )
    return sections


def _census_sections(price: Price) -> list[Html]:
    if not (listed := price.partitions):
        return []
    game = price.game
    count = f"at least {len(listed):,}" if price.count is None else f"{price.count:,}"
    rows = [
        (float(game.sense * game.partition_worth(p)), spelt(game, p.coalitions)) for p in listed[:MOST_LISTED]
    ]
    more = [note(f"These are the first {MOST_LISTED}. The option --json lists more.")] * (
        len(listed) > MOST_LISTED
    )
    return [
        section(
            "The stable partitions",
            paragraph(f"Their number is {count}."),
            table([(measure_of(game), "partition"), *rows]),
            *more,
        )
    ]
