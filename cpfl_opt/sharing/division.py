"""What has been worked out for one coalition, or for a partition, and why the rest has not."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from cpfl_opt.errors import Stopped
from cpfl_opt.games.capabilities import Pooled
from cpfl_opt.games.game import Game
from cpfl_opt.games.names import Members
from cpfl_opt.games.partition import Partition
from cpfl_opt.games.silo.game import SHARINGS
from cpfl_opt.limits import Limit
from cpfl_opt.sharing.bills import Billing, billing
from cpfl_opt.sharing.core import LeastCore, Nucleolus, least_core, nucleolus
from cpfl_opt.sharing.figures import Figure, NoNumber, TooLarge
from cpfl_opt.sharing.parts import part_of
from cpfl_opt.sharing.payments import SidePayments, side_payments
from cpfl_opt.sharing.shapley import shapley_value
from cpfl_opt.sharing.worths import Worths

T = TypeVar("T")

WITHIN_COALITIONS = ("shapley", "core", "nucleolus")
FOR_PARTITIONS = ("bills", "payments")


@dataclass
class Attempts:
    failures: dict[str, NoNumber | Stopped] = field(default_factory=dict, kw_only=True)

    def attempt(self, key: str, work: Callable[..., T], *arguments: Any) -> T | None:
        try:
            return work(*arguments)
        except (NoNumber, Stopped) as cause:
            self.failures[key] = cause.with_traceback(None)  # its frames hold tables of all coalitions
            return None


@dataclass
class Within(Attempts):
    """The game among one coalition's members. Positions and lists are theirs."""

    members: Members
    twins: list[Members] = field(default_factory=list)
    shapley: list[Figure] | None = None
    core: LeastCore | None = None
    nucleolus: Nucleolus | None = None


@dataclass
class Division(Attempts):
    game: Game
    partition: Partition | None
    asked: tuple[str, ...]
    parts: list[Within] = field(default_factory=list)
    billings: dict[str, Billing | None] | None = None
    payments: SidePayments | None = None

    @property
    def causes(self) -> list[NoNumber | Stopped]:
        return [cause for attempts in (self, *self.parts) for cause in attempts.failures.values()]

    @property
    def too_large(self) -> bool:
        """Whether size alone ruled out all that was asked."""
        found = [self.billings, self.payments, *(p.shapley or p.core or p.nucleolus for p in self.parts)]
        return not any(found) and bool(self.causes) and all(isinstance(c, TooLarge) for c in self.causes)


def divide(game: Game, partition: Partition | None, asked: tuple[str, ...], limit: Limit) -> Division:
    division = Division(game, partition, asked)
    if partition is not None and "bills" in asked and isinstance(game, Pooled):
        division.billings = {
            rule: division.attempt(f"bills.{rule}", billing, game, partition.coalitions, rule, limit)
            for rule in SHARINGS
        }
    if partition is not None and "payments" in asked:
        division.payments = division.attempt("payments", side_payments, Worths(game, limit), partition)
    coalitions = [tuple(range(game.size))] if partition is None else partition.coalitions
    division.parts = [_within(game, members, asked, limit) for members in coalitions]
    return division


def _within(game: Game, members: Members, asked: tuple[str, ...], limit: Limit) -> Within:
    part = Within(members)
    wanted = [key for key in WITHIN_COALITIONS if key in asked]
    if wanted and limit.reached:
        for key in wanted:
            part.attempt(key, limit.check)
    elif len(members) == 1 and game.forms(members):  # a large partition may have thousands of these
        alone = game.worth(members)
        part.shapley = [alone] if "shapley" in asked else None
        part.core = LeastCore(None, [alone], {}) if "core" in asked else None
        part.nucleolus = Nucleolus([alone], []) if "nucleolus" in asked else None
    elif wanted:
        worths = Worths(part_of(game, members), limit)
        part.shapley = part.attempt("shapley", shapley_value, worths) if "shapley" in asked else None
        part.core = part.attempt("core", least_core, worths) if "core" in asked else None
        part.nucleolus = part.attempt("nucleolus", nucleolus, worths) if "nucleolus" in asked else None
        if part.shapley or part.core or part.nucleolus:
            part.twins = [twins for twins in worths.classes if len(twins) > 1]
    return part
