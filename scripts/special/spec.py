"""How a function describes itself to tables.py: its formula and where to sample it."""

import dataclasses
import math
from collections.abc import Callable

from mpmath import mp, mpf


@dataclasses.dataclass
class Function:
    """value(*args) must be accurate relative to its result at the working precision.

    sample(draw) returns the arguments, or the only one. The first `variables` of them are real;
    the rest are constants, such as an order. floors(*args) gives the floors of the value, the
    gradient and the higher derivatives. derivative(order, *args) replaces the differences of
    value, unless it returns None.
    """

    value: Callable
    sample: Callable
    variables: int = 1
    floors: Callable = lambda *args: (0, 0, 0)
    derivative: Callable = lambda order, *args: None


class Draw:
    """Random arguments that suit one dtype."""

    def __init__(self, random, single):
        self.random, self.single = random, single
        self.tiny, self.huge = (2.0**-149, 3e38) if single else (2.0**-1074, 1.7e308)
        self.epsilon = 2.0**-23 if single else 2.0**-52
        self.uniform = random.uniform

    def pick(self, *options):
        return self.random.choice(options)

    def spread(self, low=0, high=math.inf):
        """Uniform in the logarithm, within the dtype's range."""
        low, high = max(low, self.tiny), min(high, self.huge)
        return math.exp(self.uniform(math.log(low), math.log(high)))

    def signed(self, low=0, high=math.inf):
        return self.pick(-1, 1) * self.spread(low, high)

    def near(self, centre, reach=0.5):
        """On either side of centre, from a few ULP to reach away."""
        return centre + self.signed(2 * self.epsilon * abs(centre), reach)


def difference(value, order, args):
    """A partial derivative by central differences, with the precision raised until rounding is
    below 2^-80 of the result, or below the smallest float64."""
    steps = [mpf(2) ** (min(math.frexp(a)[1], 0) - 100) if a else mpf(2) ** -100 for a in args]
    stencil = [(1, [0] * len(args))]
    for i, n in enumerate(order):
        stencil = [
            (weight * (-1) ** k * math.comb(n, k), offsets[:i] + [n - 2 * k] + offsets[i + 1 :])
            for weight, offsets in stencil
            for k in range(n + 1)
        ]
    width = math.prod((2 * step) ** n for step, n in zip(steps, order))
    bits = 128 + 110 * sum(order)
    while True:
        with mp.workprec(bits):
            terms = [
                weight * value(*(mp.fadd(a, k * step, exact=True) for a, k, step in zip(args, offsets, steps)))
                for weight, offsets in stencil
            ]
            result = mp.fsum(terms) / width
            noise = max(map(abs, terms)) * mpf(2) ** -bits / width
        if not mp.isfinite(result) or noise < abs(result) * mpf(2) ** -80:
            return result
        if noise < mpf(2) ** -1160:
            return result if abs(result) > mpf(2) ** -1100 else mpf(0)
        bits *= 2
