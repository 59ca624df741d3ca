"""The result of `shares`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from cpfl_opt.api.certificates import certify
from cpfl_opt.api.display import Readable, Rows
from cpfl_opt.api.shares_text import agent_rows, share_blocks
from cpfl_opt.errors import Stopped
from cpfl_opt.games.capabilities import Pooled
from cpfl_opt.games.game import Game
from cpfl_opt.games.partition import Partition
from cpfl_opt.numerics.reals import fraction_text
from cpfl_opt.sharing.bills import Billing
from cpfl_opt.sharing.division import Division, Within
from cpfl_opt.sharing.figures import Figure, Interval, figure_text

_BY_AGENT = ("shapley", "nucleolus", "least_core_point")
_KEYS = {"shapley": "shapley", "core": "least_core", "nucleolus": "nucleolus"}
"""From the parts that can be asked for to their keys in the result."""


@dataclass(frozen=True, repr=False)
class Shares(Readable):
    """Figures are floats, by name, or None. `exact` holds the same ones as fractions or their like."""

    division: Division

    @property
    def game(self) -> Game:
        return self.division.game

    @property
    def partition(self) -> Partition | None:
        return self.division.partition

    @cached_property
    def exact(self) -> dict[str, Any]:
        """Each figure as a `Fraction`, a `LogNumber` or an `Interval`."""
        figures = self._merged([self._figures(part) for part in self.division.parts])
        if self.partition is None:
            return figures
        paid, billings = self.division.payments, self.division.billings or {}
        bills = {rule: billing and self._named(billing.bills) for rule, billing in billings.items()}
        return figures | {
            "bills": bills or None,
            "payments": paid and self._named(paid.payments),
            "after_payments": paid and self._named(price * self.game.sense for price in paid.prices),
            "subsidy": paid and paid.subsidy,
            "subsidy_bound": paid and paid.subsidy_bound,
        }

    @property
    def shapley(self) -> dict[str, float] | None:
        return _floats(self.exact.get("shapley"))

    @property
    def nucleolus(self) -> dict[str, float] | None:
        return _floats(self.exact.get("nucleolus"))

    @property
    def least_core(self) -> float | None:
        """The least e such that some division leaves no coalition more than e to gain. With a partition,
        the largest over its coalitions."""
        return _float(self.exact.get("least_core"))

    @property
    def least_core_point(self) -> dict[str, float] | None:
        """Such a division. It is in the core unless that is empty."""
        return _floats(self.exact.get("least_core_point"))

    @property
    def transferable_core_empty(self) -> bool | None:
        verdicts = [part.core and part.core.empty for part in self.division.parts]
        return True if any(verdicts) else None if None in verdicts else False

    @property
    def balanced_weights(self) -> list[dict[str, Any]] | None:
        """For a whole game with an empty core: coalitions and weights that together do better than all."""
        return self._weights(self.division.parts[0]) if self.partition is None else None

    @property
    def bills(self) -> dict[str, dict[str, float] | None] | None:
        """By sharing rule, then by name."""
        bills = self.exact.get("bills")
        return None if bills is None else {rule: _floats(own) for rule, own in bills.items()}

    @property
    def audit(self) -> dict[str, dict[str, Any] | None] | None:
        """By sharing rule."""
        if (billings := self.division.billings) is None:
            return None
        return {rule: self._audit(own) if own else None for rule, own in billings.items()}

    @property
    def payments(self) -> dict[str, float] | None:
        """What each agent receives. A negative one pays."""
        return _floats(self.exact.get("payments"))

    @property
    def after_payments(self) -> dict[str, float] | None:
        """Each agent's share of the value, or of the social error, once the payments are made."""
        return _floats(self.exact.get("after_payments"))

    @property
    def subsidy(self) -> float | None:
        """The sum of the payments."""
        return _float(self.exact.get("subsidy"))

    @property
    def subsidy_bound(self) -> float | None:
        """No smaller subsidy makes the partition stable."""
        return _float(self.exact.get("subsidy_bound"))

    @property
    def coalitions(self) -> list[dict[str, Any]]:
        """The figures within each coalition, as JSON values."""
        return [
            {
                "members": self.game.names.of(part.members),
                **_stated(self._figures(part)),
                "transferable_core_empty": part.core and part.core.empty,
                "balanced_weights": self._weights(part),
                "reasons": self._reasons(part),
            }
            for part in self.division.parts
        ]

    @property
    def reasons(self) -> dict[str, str]:
        """Why figures are missing."""
        reasons: dict[str, str] = {}
        for part in self.division.parts:
            for key, reason in self._reasons(part).items():
                if (
                    key not in reasons
                    and self.exact[key] is None
                    and (key != "least_core" or part.core is None)
                ):
                    where = f"within {self.game.names.braces(part.members)}, "
                    reasons[key] = reason if self.partition is None else where + reason
        if self.exact["least_core"] is None:
            reasons.setdefault("least_core", "a lone agent has no other coalition")
        if self.partition is not None:
            reasons |= {
                key: "not asked for" for key in ("bills", "payments") if key not in self.division.asked
            }
            reasons |= {} if isinstance(self.game, Pooled) else {"bills": "only a silo game has bills"}
        return reasons | {key: str(cause) for key, cause in self.division.failures.items()}

    @property
    def stopped(self) -> str | None:
        """Which limit cut a figure short, if one did."""
        return next((str(cause) for cause in self.division.causes if isinstance(cause, Stopped)), None)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        result = _stated(self.exact) | {
            "transferable_core_empty": self.transferable_core_empty,
            "balanced_weights": self.balanced_weights,
            "reasons": self.reasons,
        }
        if self.partition is not None:
            result |= {"audit": self.audit, "partition": self.partition.to_list()}
            result |= {"coalitions": self.coalitions}
        return result | ({"stopped": self.stopped} if self.stopped else {})

    def certificate(self) -> dict[str, Any]:
        """JSON values that `verify` checks."""
        within = [
            {
                "twins": [list(twins) for twins in part.twins],
                "core": part.core and part.core.evidence(),
                "nucleolus": part.nucleolus and part.nucleolus.evidence(),
            }
            for part in self.division.parts
        ]
        paid = self.division.payments
        query = {"command": "shares", "partition": self.partition and self.partition.to_list()}
        return certify(
            self.game, query, self.to_dict(), {"within": within, "payments": paid and paid.evidence()}
        )

    def rows(self) -> Rows:
        """One agent a row, header first."""
        return agent_rows(self.game, self.to_dict())

    def blocks(self) -> list[str | Rows]:
        return share_blocks(self.game, self.to_dict())

    def _named(self, figures: Iterable[Figure]) -> dict[str, Figure]:
        return dict(zip(self.game.names, figures, strict=True))

    def _figures(self, part: Within) -> dict[str, Any]:
        names, sense = self.game.names.of(part.members), self.game.sense
        points = (part.shapley, *(found.point if found else None for found in (part.nucleolus, part.core)))
        figures: dict[str, Any] = {
            key: {name: x * sense for name, x in zip(names, point, strict=True)} if point else None
            for key, point in zip(_BY_AGENT, points, strict=True)
        }
        return figures | {"least_core": part.core and part.core.excess}

    def _merged(self, parts: list[dict[str, Any]]) -> dict[str, Any]:
        merged: dict[str, Any] = dict.fromkeys((*_BY_AGENT, "least_core"))
        for key in _BY_AGENT:
            if all(part[key] for part in parts):
                found = {name: figure for part in parts for name, figure in part[key].items()}
                merged[key] = {name: found[name] for name in self.game.names}
        if merged["least_core_point"]:
            excesses = (part["least_core"] for part in parts)
            merged["least_core"] = max((excess for excess in excesses if excess is not None), default=None)
        return merged

    def _reasons(self, part: Within) -> dict[str, str]:
        reasons = {key: "not asked for" for word, key in _KEYS.items() if word not in self.division.asked}
        if part.core is not None and part.core.excess is None:
            reasons["least_core"] = "a lone agent has no other coalition"
        return reasons | {_KEYS[word]: str(cause) for word, cause in part.failures.items()}

    def _weights(self, part: Within) -> list[dict[str, Any]] | None:
        if part.core is None or not part.core.empty:
            return None
        names = self.game.names.of(part.members)
        return [
            {"coalition": [names[at] for at in members], "weight": fraction_text(weight)}
            for members, weight in part.core.weights.items()
        ]

    def _audit(self, billing: Billing) -> dict[str, Any]:
        names, witness = self.game.names, None
        if billing.dearer_pair is not None:
            assert isinstance(self.game, Pooled)
            payer, partner, bill = billing.dearer_pair
            alone = float(self.game.cost(1))
            witness = {
                "agent": names[payer],
                "partner": names[partner],
                "alone": alone,
                "together": float(bill),
            }
        return {
            "over_budget": names.of(billing.over_budget),
            "rather_alone": names.of(billing.rather_alone),
            "gains_by_under_reporting": names.of(billing.gains_by_under_reporting),
            "cross_monotone": witness is None,
            "witness": witness,
        }


def _float(figure: "Figure | None") -> float | None:
    return None if figure is None else float(figure)


def _floats(figures: dict[str, Figure] | None) -> dict[str, float] | None:
    return None if figures is None else {name: float(figure) for name, figure in figures.items()}


def _each(convert: Callable[[Figure], Any], figures: Any) -> Any:
    if isinstance(figures, dict):
        return {key: _each(convert, entry) for key, entry in figures.items()}
    return None if figures is None else convert(figures)


def _has_interval(figures: Any) -> bool:
    return (
        any(map(_has_interval, figures.values()))
        if isinstance(figures, dict)
        else isinstance(figures, Interval)
    )


def _stated(figures: dict[str, Any]) -> dict[str, Any]:
    approximate = [key for key, entry in figures.items() if _has_interval(entry)]
    return {**_each(float, figures), "exact": _each(figure_text, figures), "approximate": approximate}
