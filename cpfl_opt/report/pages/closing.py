"""The last sections of a page: what was assumed, and how to verify the answer."""

import base64
import json
from typing import Any

from cpfl_opt.games.capabilities import Located, Pooled
from cpfl_opt.games.density.game import Density
from cpfl_opt.numerics.decimals import plain
from cpfl_opt.plots.words import counted
from cpfl_opt.report.markup import Html, commands, joined, note, paragraph, section, table, tag
from cpfl_opt.report.pages.partitions import spelt

Certificate = dict[str, Any] | None
MOST_ATTACHED_BYTES = 2_000_000
_LONGEST_DESCRIPTION = 2000

_ESTIMATING = (
    "The members of a coalition pool their samples and share one model. Pooling lowers the noise, but "
    "pulls the model away from each member's own target. An agent's error is the expected squared distance "
    "between the two, and the social error adds up all errors, weighted by samples. Lower is better."
)
_POOLING = (
    "The members of a coalition pool their samples. Its satisfaction grows with the samples, and its "
    "cost with the number of members. It can form only if no member's bill exceeds its budget. Higher "
    "payoffs are better."
)
_LISTING = "The game states what each coalition pays its members. Welfare is the sum, and higher is better."
_PAYOFFS = {
    "individual": "the satisfaction, less the member's own bill",
    "common": "the satisfaction, less the whole cost",
    "transferable": "an equal share of the satisfaction less the cost",
}
_INSTANCE = "INSTANCE stands for the instance's file, with any options that complete it."


def game_section(game: Any) -> Html:
    rows: list[tuple[str, Any]] = [] if isinstance(game, Density) else [("agents", f"{game.size:,}")]
    text = _LISTING
    if isinstance(game, Located | Density):
        text = _ESTIMATING
        samples, dimension = (
            (game.samples, game.dimension)
            if isinstance(game, Density)
            else (game.exact_samples.floats.sum(), game.exact_means.floats.shape[1])
        )
        rows += [
            ("samples", f"{samples:,.10g}"),
            ("prior means", counted(dimension, "dimension")),
            ("sampling variance S", plain(game.sampling_variance)),
            ("prior variance V", plain(game.prior_variance)),
        ]
    elif isinstance(game, Pooled):
        text, grown = _POOLING, f"(1 + {plain(game.lambda_)} q)"
        alpha = game.cost(2) / 2 - game.cost(1)
        rows += [
            (
                "satisfaction with q samples",
                f"{plain(game.theta)} {'ln' * (game.satisfaction == 'log')}{grown}",
            ),
            ("cost of m members", f"{plain(alpha)} m² + {plain(game.cost(1) - alpha)} m"),
            ("sharing of the cost", game.sharing),
            ("a member's payoff", _PAYOFFS[game.payoff]),
        ]
    for rule in ("apart", "together"):
        if groups := getattr(game, f"{rule}_groups", ()):
            rows.append((f"must be {rule}", spelt(game, groups)))
    description = game.description[:_LONGEST_DESCRIPTION] + "…" * (
        len(game.description) > _LONGEST_DESCRIPTION
    )
    lines = joined(description.splitlines(), "<br>")
    caveat = note(
        "Every statement on this page is about this game. It holds in practice as far as the game does."
    )
    return section(
        "What was assumed",
        *[paragraph(lines)] * bool(lines),
        paragraph(text),
        table([("quantity", "value"), *rows]),
        caveat,
    )


def exact_verification(command: str, certificate: Certificate) -> Html:
    """`command` is the one that writes the certificate, without its name and that option."""
    opening = paragraph(
        "This page is no proof, but a certificate is. A separate checker, which holds none of the "
        "solver's code, works through it in exact arithmetic and says what it proves."
    )
    check = "cpfl-opt verify certificate.json INSTANCE"
    if certificate is None:
        steps = [
            paragraph("Write one and check it:"),
            commands(f"cpfl-opt {command} --certificate certificate.json", check),
        ]
        return _verification(opening, *steps, note(_INSTANCE))
    content = json.dumps(certificate, allow_nan=False, separators=(",", ":")).encode()
    if len(content) > MOST_ATTACHED_BYTES:
        source = paragraph(
            f"The certificate takes {len(content) / 1e6:,.1f} MB, so it is a separate file. Run:"
        )
    else:
        address = f"data:application/json;base64,{base64.b64encode(content).decode()}"
        link = tag("a", "certificate.json", href=address, download="certificate.json")
        source = paragraph("The certificate is attached to this page. Save ", link, " and run:")
    own = " With your own copy of it, the checker also confirms that the certificate is about your data."
    return _verification(opening, source, commands(check), note(_INSTANCE + own))


def repetition(why: str, *lines: str) -> Html:
    """For an answer that has no certificate."""
    return _verification(
        paragraph(why),
        commands(*(f"cpfl-opt {line}" for line in lines)),
        *[note(_INSTANCE)] * any("INSTANCE" in line for line in lines),
    )


def _verification(*parts: Html) -> Html:
    return section("How to verify", *parts)
