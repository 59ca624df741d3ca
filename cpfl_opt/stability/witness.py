"""What shows that a partition is not stable."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from cpfl_opt.errors import quoted
from cpfl_opt.games.names import Members
from cpfl_opt.numerics.reals import Exact, exact_text, sign, total
from cpfl_opt.stability.standing import Standing

_MOST_BRACED = 6


@dataclass(frozen=True, repr=False, eq=False)
class Witness:
    """Coalitions that would form. `before` and `after` are their members' outcomes now and in them."""

    standing: Standing
    concept: str
    formed: tuple[Members, ...]
    """The coalitions as positions. After a single move, the one that holds the mover is first."""
    agent: int | None = None
    """The position of the mover, or under `perfect` of the one who gains."""
    replaced: tuple[Members, ...] = ()
    """Under `dhp` and `dc`, the sets of the same agents with which the value is compared."""

    @property
    def coalitions(self) -> list[list[str]]:
        return [self.standing.game.names.of(members) for members in self.formed]

    @property
    def mover(self) -> str | None:
        return None if self.agent is None else self.standing.game.names[self.agent]

    @property
    def before(self) -> dict[str, float]:
        return {name: float(before) for name, (before, _) in self.exact.items()}

    @property
    def after(self) -> dict[str, float]:
        return {name: float(after) for name, (_, after) in self.exact.items()}

    @cached_property
    def exact(self) -> dict[str, tuple[Exact, Exact]]:
        """Each member's outcome before and after."""
        standing, game = self.standing, self.standing.game
        after = {at: new for ms in self.formed for at, new in zip(ms, standing.utilities(ms), strict=True)}
        return {
            game.names[at]: (standing.utility(at) * game.sense, after[at] * game.sense)
            for at in sorted(after)
        }

    @cached_property
    def changes(self) -> dict[str, int]:
        """1 for each member who gains, 0 or -1."""
        sense = self.standing.game.sense
        return {name: sense * sign(after - before) for name, (before, after) in self.exact.items()}

    def confirmed(self) -> "Witness":
        """Itself, once the concept's inequalities have been worked out again from the figures it shows."""
        changes = self.changes.values()
        if not all(map(self.standing.forms, self.formed)) or len(changes) != sum(map(len, self.formed)):
            shown = False
        elif self.replaced:
            old, new = self._worth(self.replaced), self._worth(self.formed)
            assert new is not None
            shown = old is None or sign(new - old) >= (self.concept != "strict-dc")
        elif self.concept in ("nash", "perfect"):
            shown = self.changes[str(self.mover)] > 0
        else:
            shown = min(changes) >= (self.concept == "core") and max(changes) > 0
        if not shown:
            raise AssertionError(f"a witness against {self.concept} is wrong: please report this")
        return self

    def to_dict(self) -> dict[str, Any]:
        data: dict[str, Any] = {"coalitions": self.coalitions, "before": self.before, "after": self.after}
        for side, key in enumerate(("exact_before", "exact_after")):
            data[key] = {name: exact_text(outcomes[side]) for name, outcomes in self.exact.items()}
        if self.mover is not None:
            data["mover"] = self.mover
        if self.replaced:
            data["instead_of"] = [self.standing.game.names.of(members) for members in self.replaced]
            data |= {"value_before": self._value(self.replaced), "value_after": self._value(self.formed)}
        return data | {"text": str(self)}

    def __str__(self) -> str:
        return self._by_value() if self.replaced else self._by_mover() if self.mover else self._by_members()

    __repr__ = __str__

    def _by_mover(self) -> str:
        assert self.agent is not None and self.mover is not None
        name, others = quoted(self.mover), tuple(at for at in self.formed[0] if at != self.agent)
        home = self.standing.home(self.agent)
        step = f"joins {self._listed([others])}" if others else "goes alone"
        if len(home) > 1 and self.concept != "perfect":
            step = f"leaves {self._listed([home])} and {step}"
        text = f"Agent {name} {step}: its {self._outcome} goes {_from_to(*self.exact[self.mover])}."
        if self.concept in ("individual", "contractual"):
            text += " The receivers agree." * bool(others) + " Those left behind agree." * len(
                self.formed[1:]
            )
        return text

    def _by_members(self) -> str:
        gainers = [name for name, change in self.changes.items() if change > 0]
        verb = (
            "breaks away" if self.concept.endswith("core") else "forms" if len(self.formed) == 1 else "form"
        )
        some = "one gains" if len(gainers) == 1 else f"{len(gainers):,} of them gain"
        who = "all gain" if len(gainers) == len(self.changes) else f"all agree and {some}"
        return (
            f"{self._listed(self.formed)} {verb}: {who}. "
            f"The {self._outcome} of {quoted(gainers[0])} goes {_from_to(*self.exact[gainers[0]])}."
        )

    def _by_value(self) -> str:
        old, new = self._worth(self.replaced), self._worth(self.formed)
        verb = f"Splitting {self._listed(self.replaced)} into {self._listed(self.formed)}"
        if len(self.formed) == 1:
            verb = f"Uniting {self._listed(self.replaced)}"
        if old is None or new is None:
            return f"{verb} replaces a set that cannot form."
        sense = self.standing.game.sense
        measure = "their total error" if sense < 0 else "their value"
        if old == new:
            return f"{verb} leaves {measure} at {float(new) * sense:.8g}."
        return f"{verb} takes {measure} {_from_to(old * sense, new * sense)}."

    @property
    def _outcome(self) -> str:
        return "error" if self.standing.game.sense < 0 else "payoff"

    def _listed(self, coalitions: Sequence[Members]) -> str:
        parts = [self.standing.game.names.braces(members) for members in coalitions[:_MOST_BRACED]]
        parts += [f"{len(coalitions) - _MOST_BRACED:,} more"] * (len(coalitions) > _MOST_BRACED)
        return parts[0] if len(parts) == 1 else f"{', '.join(parts[:-1])} and {parts[-1]}"

    def _worth(self, coalitions: Iterable[Members]) -> "Exact | None":
        if not all(map(self.standing.forms, coalitions)):
            return None
        return total(map(self.standing.game.worth, coalitions))

    def _value(self, coalitions: Iterable[Members]) -> float | None:
        worth = self._worth(coalitions)
        return None if worth is None else float(worth * self.standing.game.sense)


def _from_to(before: Exact, after: Exact) -> str:
    old, new = f"{float(before):.8g}", f"{float(after):.8g}"
    return f"from {old} to {new}" if old != new else f"from {old} by {float(after - before):+.3g}"
