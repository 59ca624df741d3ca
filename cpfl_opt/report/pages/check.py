"""The report of `check`."""

from cpfl_opt.api.checking import Verdicts
from cpfl_opt.api.continuum_checking import DensityVerdicts
from cpfl_opt.plots.words import counted, measure_of
from cpfl_opt.report.layout import Page, Status
from cpfl_opt.report.markup import paragraph, section
from cpfl_opt.report.pages.closing import Certificate, exact_verification, game_section, repetition
from cpfl_opt.report.pages.partitions import partition_sections
from cpfl_opt.report.pages.solve import NO_CERTIFICATE
from cpfl_opt.report.pages.witnesses import verdict_table, witnesses_shown

_WITNESSES = "A witness is a change that refutes a concept. Anybody can work out its figures from the game."


def verdict_page(verdicts: Verdicts | DensityVerdicts, certificate: Certificate) -> Page:
    game, command = verdicts.game, f"check INSTANCE PARTITION --concept {','.join(verdicts)}"
    answer = verdicts.partition if isinstance(verdicts, Verdicts) else verdicts.regions
    named = {holds: [c for c in verdicts if verdicts[c].holds is holds] for holds in (True, False, None)}
    openings = {True: "Stable under:", False: "Not stable under:", None: "Undecided:"}
    witnesses = witnesses_shown(game, verdicts)
    sections = [
        section("The verdicts", verdict_table(verdicts)),
        *[section("The witnesses", paragraph(_WITNESSES), *witnesses)] * bool(witnesses),
        *partition_sections(game, answer),
        game_section(game),
        exact_verification(command, certificate)
        if isinstance(verdicts, Verdicts)
        else repetition(NO_CERTIFICATE, command),
    ]
    return Page(
        "Are these coalitions stable?",
        f"Would anybody rather leave this partition into {counted(len(answer), 'coalition')}? "
        "Each concept of stability allows other ways to leave.",
        " ".join(f"{openings[holds]} {', '.join(names)}." for holds, names in named.items() if names),
        _status(verdicts, len(named[None])),
        {
            "coalitions": f"{len(answer):,}",
            measure_of(game): f"{verdicts.value:.8g}",
            "concepts met": f"{len(named[True])} of {len(verdicts)}",
        },
        sections,
    )


def _status(verdicts: Verdicts | DensityVerdicts, undecided: int) -> Status:
    basis = (
        "Each verdict that is given was decided in exact arithmetic."
        if isinstance(verdicts, Verdicts)
        else f"The verdicts are numerical, and hold on a grid: {verdicts.grid['text']}."
    )
    if undecided:
        return Status(
            "Stopped early", "caution", f"A limit left {counted(undecided, 'concept')} undecided. {basis}"
        )
    if isinstance(verdicts, DensityVerdicts):
        return Status("Numerical", "caution", basis)
    if verdicts.holds:
        return Status("Proven", "good", basis)
    failures = sum(verdict.holds is False for verdict in verdicts.values())
    return Status(f"Proven unstable under {counted(failures, 'concept')}", "bad", basis)
