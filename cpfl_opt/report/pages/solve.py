"""The report of `solve`."""

from typing import Any

from cpfl_opt.api.continuum import DensitySolution
from cpfl_opt.api.solution import Solution
from cpfl_opt.numerics.decimals import plain
from cpfl_opt.optimum.methods import default_gap
from cpfl_opt.plots.words import counted, measure_of, percent
from cpfl_opt.report.layout import Page, Status
from cpfl_opt.report.markup import Html, note, paragraph, section, table
from cpfl_opt.report.pages.closing import Certificate, exact_verification, game_section, repetition
from cpfl_opt.report.pages.partitions import partition_sections, spelt
from cpfl_opt.report.pages.witnesses import demanded, instability_sections

MOST_LISTED = 30
NO_CERTIFICATE = (
    "A density's result rests on floating-point integration, so it has no certificate. To repeat it:"
)
_NOT_STABILITY = " Whether anybody would rather leave is another question, which the command check answers."


def solution_page(solution: Solution, certificate: Certificate) -> Page:
    game, problem = solution.game, solution.finding.problem
    extreme = "lowest" if problem.sense < 0 else "highest"
    kind = "stable " * bool(problem.stable) + "partition"
    count = "" if problem.coalitions is None else f" into exactly {counted(problem.coalitions, 'coalition')}"
    question = (
        f"Which {kind} of these {counted(game.size, 'agent')}{count} has the {extreme} {measure_of(game)}?"
    )
    question += f" {demanded(problem.stable)}" if problem.stable else _NOT_STABILITY
    if solution.status == "infeasible":
        answer = (
            f"There is no {kind}{count} that the game allows{f': {solution.reason}' * bool(solution.reason)}."
        )
    else:
        answer = _answer(
            solution, solution.partition, f"{'best' if problem.direction > 0 else 'worst'} {kind}"
        )
    command = _command(solution)
    verification = (
        exact_verification(command, certificate)
        if solution.proof == "exact"
        else repetition(
            "An outside solver's word gives no certificate. Solve without it to get one, and check that:",
            f"{command} --certificate certificate.json",
            "verify certificate.json INSTANCE",
        )
    )
    sections = [
        *partition_sections(game, solution.partition),
        *instability_sections(solution.instability),
        *_tie_sections(solution),
        game_section(game),
        verification,
    ]
    title = f"The {'best' if problem.direction > 0 else 'worst'} {'stable ' * bool(problem.stable)}coalitions"
    title = (
        title + " found" * (solution.status == "feasible")
        if solution.partition is not None
        else f"No {kind}" + " was found" * (solution.status == "unknown")
    )
    return Page(
        title, question, answer, status_of(solution), _figures(solution, solution.partition), sections
    )


def density_page(solution: DensitySolution, certificate: Certificate) -> Page:
    demand = solution.bracket.count
    count = "" if demand is None else f" into exactly {counted(demand, 'coalition')}"
    command = f"solve INSTANCE --gap {solution.bracket.wanted_gap:g}" + f" --coalitions {demand}" * (
        demand is not None
    )
    return Page(
        "The best coalitions" + " found" * (solution.status != "optimal"),
        f"Which partition of this continuum of agents{count} has the lowest social error?{_NOT_STABILITY}",
        _answer(solution, solution.regions, "best partition"),
        status_of(solution),
        _figures(solution, solution.regions),
        [
            *partition_sections(solution.game, solution.regions),
            game_section(solution.game),
            repetition(NO_CERTIFICATE, command),
        ],
    )


def status_of(solution: Solution | DensitySolution) -> Status:
    reach = _reach(solution)
    if isinstance(solution, DensitySolution):
        basis = "These figures come from floating-point integration, not from an exact proof."
        if solution.regions is not None and not solution.game.integrable:
            basis += f" The value is sampled, with a standard error of {solution.regions.standard_error:.2g}."
    elif solution.proof == "solver":
        basis = f"This rests on the word of the solver {solution.method}, and is not proven."
    else:
        basis = "That was decided in exact arithmetic." if reach else ""
    if solution.status in ("feasible", "unknown"):
        cause = solution.stopped or "the method can prove no more"
        word = "Stopped early" if solution.stopped else "Not settled"
        return Status(
            word, "caution", f"The search ended before the question was settled: {cause}. {reach} {basis}"
        )
    if solution.proof != "exact":
        return Status(
            "Numerical" if solution.proof == "numerical" else "Solver's word", "caution", f"{reach} {basis}"
        )
    word = f"Proven to within {percent(solution.gap)}" if solution.gap else "Proven"
    ties = f" The list of ties is incomplete: {solution.stopped}." * bool(solution.stopped)
    return Status(word, "good", f"{reach} {basis}{ties}")


def options_of(solution: Solution) -> str:
    """Those that `solve` and `price` share."""
    gap, objective = solution.finding.problem.gap, solution.game.objective
    usual = default_gap(solution.game)
    return f" --objective {objective}" * (objective != "welfare") + f" --gap {plain(gap)}" * (gap != usual)


def _reach(solution: Any) -> str:
    if solution.status == "infeasible":
        return "Every partition was ruled out."
    beyond = (
        "worse" if isinstance(solution, Solution) and solution.finding.problem.direction < 0 else "better"
    )
    if solution.bound is None:
        return ""
    if solution.gap == 0:
        return f"No such partition does {beyond}."
    gap = "" if solution.gap is None else f", a gap of {percent(solution.gap)}"
    return f"No such partition does {beyond} than {solution.bound:.10g}{gap}."


def _answer(solution: Any, answer: Any, subject: str) -> str:
    if answer is None:
        return "No such partition was found, and none is ruled out."
    return (
        f"The {subject}{' found' * (solution.status != 'optimal')} has {counted(len(answer), 'coalition')}, "
        f"with a {measure_of(solution.game)} of {solution.value:.8g}."
    )


def _figures(solution: Any, answer: Any) -> dict[str, str]:
    if answer is None:
        return {}
    figures = {"coalitions": f"{len(answer):,}", measure_of(solution.game): f"{solution.value:.8g}"}
    if solution.gap:
        figures |= {"bound": f"{solution.bound:.8g}", "gap": percent(solution.gap)}
    return figures


def _tie_sections(solution: Solution) -> list[Html]:
    if not (ties := solution.partitions) or solution.status != "optimal":
        return []
    verb = "reaches" if len(ties) == 1 else "reach"
    text = f"{'At least ' * solution.truncated}{counted(len(ties), 'partition')} {verb} this value."
    rows = [(at + 1, spelt(solution.game, tie.coalitions)) for at, tie in enumerate(ties[:MOST_LISTED])]
    more = [note(f"These are the first {MOST_LISTED}. The option --json lists more.")] * (
        len(ties) > MOST_LISTED
    )
    return [section("Ties", paragraph(text), table([("#", "partition"), *rows]), *more)]


def _command(solution: Solution) -> str:
    problem = solution.finding.problem
    return (
        f"solve INSTANCE{options_of(solution)}"
        + f" --stable {','.join(problem.stable)}" * bool(problem.stable)
        + " --worst" * (problem.direction < 0)
        + " --all" * problem.ties
        + f" --coalitions {problem.coalitions}" * (problem.coalitions is not None)
    )
