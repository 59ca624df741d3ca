import math
import random
from fractions import Fraction

import mpmath
import pytest

from cpfl_opt.checker import reals as checker
from cpfl_opt.errors import Stopped
from cpfl_opt.numerics.reals import enclose, exact_text, float_above, float_below, log, sign

BOTH = pytest.mark.parametrize("ln", [log, checker.ln], ids=["solver", "checker"])


@BOTH
def test_logarithms_tie_with_no_term_in_common(ln):
    left, right = (sum(ln(Fraction(n)) for n in product) for product in ((3, 8, 10), (4, 5, 12)))
    assert left == right
    assert left + Fraction(1, 10**300) > right
    assert left * ln(Fraction(9)) / ln(Fraction(3)) == right * 2


@BOTH
def test_signs_and_values_agree_with_mpmath(ln):
    rng = random.Random(1)
    for _ in range(200):
        a, b, c = (Fraction(rng.randint(2, 10**6), rng.choice([1, 7, 10**6 + 1])) for _ in range(3))
        shift = Fraction(rng.randint(-20, 20), 7)
        ours = (ln(a) * 3 - ln(b)) / ln(c) - shift
        with mpmath.workdps(60):
            x, y, z = (mpmath.log(mpmath.mpf(n.numerator) / n.denominator) for n in (a, b, c))
            theirs = (3 * x - y) / z - mpmath.mpf(shift.numerator) / shift.denominator
        assert (ours > 0) == (theirs > 0)
        assert float(ours) == pytest.approx(float(theirs), rel=1e-15)


def test_a_difference_beyond_the_cap_is_undecided():
    with pytest.raises(Stopped):
        sign(log(10**3000 + 1) - log(10**3000))


def test_stated_intervals_enclose():
    low, high = map(Fraction, exact_text(log(2)))
    assert low < Fraction("0.693147180559945309417232121458") < high
    assert enclose(log(Fraction(10**40 + 1, 10**40)))[0] > 0


def test_floats_around_a_fraction_are_the_nearest():
    rng = random.Random(2)
    for _ in range(500):
        number = Fraction(rng.randint(-99, 99), rng.randint(1, 16)) * Fraction(2) ** rng.randint(-1090, 900)
        low, high = float_below(number), float_above(number)
        assert low <= number < math.nextafter(low, math.inf)
        assert math.nextafter(high, -math.inf) < number <= high
