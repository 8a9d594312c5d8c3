"""The gamma family.

mpmath's gammainc and betainc stall or lose a small tail at extreme shapes, so those two are built
here from its hypergeometric series, and from quadrature where all shapes are huge.
"""

import functools
import math

from mpmath import mp, mpf
from mpmath.calculus.quadrature import GaussLegendre

from spec import Function, difference

HUGE_SHAPE = 2e4
# The logarithm of a density below which every tail and derivative underflows.
NEGLIGIBLE = -3000


def guarded(f):
    """Adds the bits that cancel among terms as large or as small as the arguments."""

    @functools.wraps(f)
    def wrapper(*args, **options):
        with mp.extraprec(30 + max(abs(mp.mag(a)) for a in args if a)):
            return f(*args, **options)

    return wrapper


def complement(f):
    """1 - f(), with the precision raised by the bits that cancel."""
    extra = 64
    while True:
        with mp.extraprec(extra):
            rest = 1 - f()
        if rest and mp.mag(rest) > 8 - extra:
            return rest
        extra *= 3


@functools.cache
def legendre_rule():
    return GaussLegendre(mp).calc_nodes(4, 200)


def tail_integral(log_density, start, direction, slope, curvature):
    """The tail of a nearly normal density. The rule is fixed, so the result can be differenced."""
    scale = 1 / mp.sqrt(slope**2 + curvature)
    edges = [0, 3, 7, 13, 26, 50, 80]
    total = 0
    for low, high in zip(edges, edges[1:]):
        half = scale * (high - low) / 2
        for node, weight in legendre_rule():
            total += half * weight * mp.exp(log_density(start + direction * (scale * low + half * (1 + node))))
    return total


@guarded
def psi(n, x):
    if x > 0:
        return mp.digamma(x) if n == 0 else (-1) ** (n + 1) * mp.factorial(n) * zeta(mpf(n + 1), x)
    if n == 0:
        return mp.digamma(x)
    r = x - mp.floor(x)
    return psi(n, r) + (-1) ** n * (psi(n, 1 - x) - psi(n, 1 - r))


def zeta(s, q):
    """By the Euler-Maclaurin formula: mpmath's own is only accurate in absolute terms."""
    if q < 0:
        return q**-s + zeta(s, q + 1)
    with mp.extraprec(30):
        total = 0
        while q < (s + mp.prec) / 2:
            term = q**-s
            total += term
            q += 1
            if term * q < total * mp.eps and s > 2:
                return total
        first = q**-s
        total += first * (q / (s - 1) + 0.5)
        rising, k = first * s / q / 2, 2
        while abs(term := mp.bernoulli(k) * rising) > total * mp.eps:
            total += term
            rising *= (s + k - 1) * (s + k) / (q * q * (k + 1) * (k + 2))
            k += 2
        return total


def zeta_derivative(order, s, q):
    """Differences in q would drown at q = 1, where the first term's slope in s vanishes."""
    m, n = order
    return difference(lambda s: (-1) ** n * mp.rf(s, n) * zeta(s + n, q), (m,), [s])


def gamma_log_front(a, x):
    return a * mp.log(x) - x - mp.loggamma(a)


@guarded
def gamma_density(a, x):
    return mp.exp(gamma_log_front(a, x)) / x


@guarded
def gamma_tail(a, x, upper):
    if gamma_log_front(a, x) < NEGLIGIBLE:
        return mpf(upper != (x > a))
    if a > HUGE_SHAPE:
        constant = mp.loggamma(a)
        return tail_integral(lambda u: a * u - mp.exp(u) - constant, mp.log(x), 1 if upper else -1, a - x, x)

    def lower():
        return mp.exp(gamma_log_front(a, x)) / a * mp.hypsum(1, 1, ("Z", "R"), [1, a + 1], x, maxterms=10**7)

    return complement(lower) if upper else lower()


def beta_log_front(a, b, x):
    return a * mp.log(x) + b * mp.log1p(-x) - lbeta(a, b)


@guarded
def lbeta(a, b):
    with mp.extraprec(abs(mp.mag(a / b))):
        return mp.loggamma(a) + mp.loggamma(b) - mp.loggamma(a + b)


@guarded
def beta_density(a, b, x):
    return mp.exp(beta_log_front(a, b, x)) / (x * (1 - x))


@guarded
def beta_tail(a, b, x, upper):
    if beta_log_front(a, b, x) < NEGLIGIBLE:
        return mpf(upper != (x * (a + b) > a))
    if min(a, b) > HUGE_SHAPE:
        constant = lbeta(a, b)
        return tail_integral(lambda u: a * u - (a + b) * mp.log1p(mp.exp(u)) - constant, mp.log(x / (1 - x)),
                             1 if upper else -1, a - (a + b) * x, (a + b) * x * (1 - x))
    if x > 0.5:
        a, b, x, upper = b, a, 1 - x, not upper

    def lower():
        series = mp.hypsum(2, 1, ("R", "Z", "R"), [a + b, 1, a + 1], x, maxterms=10**7)
        return mp.exp(beta_log_front(a, b, x)) / a * series

    return complement(lower) if upper else lower()


def distribution(tail, density, above_mean, sample, variables, upper=False):
    """A distribution function of the last argument, or its complement. Only the tail beyond the
    mean is computed and differenced."""
    sign = -1 if upper else 1

    def value(*args):
        side = above_mean(*args)
        return tail(*args, upper=side) if side == upper else complement(lambda: tail(*args, upper=side))

    def derivative(order, *args):
        if order[-1]:
            return sign * difference(density, (*order[:-1], order[-1] - 1), args)
        side = above_mean(*args)
        return (-sign if side else sign) * difference(functools.partial(tail, upper=side), order, args)

    return Function(value, sample, variables, derivative=derivative)


def off_poles(x, draw):
    """Moves x off the poles at 0, -1, ..., where rounding may put it."""
    return x if x > 0 or abs(x - round(x)) > 2 * draw.epsilon * abs(x) else -draw.uniform(0.1, 0.9)


def sample_real(draw):
    return off_poles(draw.pick(
        draw.uniform(0, 3), draw.uniform(0, 14), draw.uniform(-30, 0), draw.spread(), draw.spread(1, 1e6),
        -draw.spread(0, 1e12), draw.near(draw.pick(1, 2, 1.4616321449683623)), draw.near(-draw.random.randint(1, 40)),
    ), draw)


def sample_polygamma(draw):
    n = draw.pick(draw.random.randint(1, 4), draw.random.randint(1, 25), round(draw.spread(10, 1e5)))
    if n > 150:
        # Only here do the factorial and the power leave a result in range.
        return n / math.e * math.exp(draw.uniform(-80, 80) / n), n
    return draw.pick(sample_real(draw), draw.spread(0.1, 10 * n), off_poles(draw.uniform(-20, 0), draw)), n


def polygamma_floor(n, x):
    """Even orders cross zero between the poles, where the nearest two terms are this large."""
    return mp.factorial(n) * 2 ** (n + 1) if x < 0 and n % 2 == 0 else 0


def sample_mvlgamma(draw):
    p = draw.pick(1, 2, 3, 5, 10, 60)
    return (p - 1) / 2 + draw.pick(draw.spread(1e-5, 10), draw.uniform(0.01, 5), draw.spread(1, 1e30)), p


def sample_zeta(draw):
    s = 1 + draw.pick(draw.spread(4 * draw.epsilon, 1), draw.uniform(0.01, 12), draw.random.randint(1, 14), draw.spread(1, 900))
    return s, draw.pick(1, draw.spread(1e-3, 3), draw.uniform(1, 40), draw.spread(1, 10 ** min(300, 280 / s)), draw.spread(1e-30, 1))


def sample_shape(draw):
    return draw.pick(draw.spread(1e-300, 1), draw.spread(1e-4, 1), draw.spread(0.1, 30), draw.spread(0.1, 30),
                     draw.random.randint(1, 8) / 2, draw.spread(10, 1e4), draw.spread(1e3, 1e7 if draw.single else 1e24))


def deviations(draw):
    return draw.pick(draw.uniform(-1, 1), draw.uniform(-4, 4), draw.uniform(-36, 36))


def sample_igamma(draw):
    a = sample_shape(draw)
    x = a + deviations(draw) * math.sqrt(a)
    if x <= 0 or a < 100 and draw.pick(True, False):
        x = draw.pick(draw.spread(0, 1), draw.spread(1e-3, 700), draw.uniform(0, 4))
    return a, x


def sample_betainc(draw):
    a, b = sample_shape(draw), draw.pick(sample_shape(draw), sample_shape(draw), draw.spread(1, 1e300))
    mean = a / (a + b)
    x = mean + deviations(draw) * math.sqrt(mean) * math.sqrt(b / (a + b) / (a + b + 1))
    if not draw.tiny < x < 1 - draw.epsilon or max(a, b) < 100 and draw.pick(True, False):
        x = draw.pick(draw.uniform(0, 1), draw.spread(1e-6, 1) / max(b, 1), draw.spread(0, 0.5), 1 - draw.spread(draw.epsilon, 0.5))
    return a, b, max(x, draw.tiny)


def sample_lbeta(draw):
    return tuple(draw.pick(sample_shape(draw), draw.uniform(0, 12), draw.spread(1e-300, 1e300)) for _ in "ab")


@guarded
def lbeta_derivative(a, b, order):
    n = sum(order) - 1
    with mp.extraprec(abs(mp.mag(a / b))):
        return (0 if all(order) else psi(n, a if order[0] else b)) - psi(n, a + b)


def mvlgamma(x, p):
    return p * (p - 1) / 4 * mp.log(mp.pi) + mp.fsum(mp.loggamma(x - mpf(j) / 2) for j in range(int(p)))


FUNCTIONS = {
    "lgamma": Function(
        lambda x: mp.loggamma(x).real, sample_real,
        floors=lambda x: (1, 4, 16) if x < 0 else (0, 0, 0),
        derivative=lambda order, x: psi(order[0] - 1, x)),
    "digamma": Function(
        mp.digamma, sample_real,
        floors=lambda x: (4, 0, 16) if x < 0 else (0, 0, 0),
        derivative=lambda order, x: psi(order[0], x)),
    "polygamma": Function(
        lambda x, n: psi(int(n), x), sample_polygamma,
        floors=lambda x, n: (polygamma_floor(n, x), polygamma_floor(n + 1, x), polygamma_floor(n + 2 + n % 2, x)),
        derivative=lambda order, x, n: psi(int(n) + order[0], x)),
    "mvlgamma": Function(
        mvlgamma, sample_mvlgamma,
        floors=lambda x, p: (p, p, 0),
        derivative=lambda order, x, p: mp.fsum(psi(order[0] - 1, x - mpf(j) / 2) for j in range(int(p)))),
    "zeta": Function(zeta, sample_zeta, 2, derivative=zeta_derivative),
    "lbeta": Function(
        lbeta, sample_lbeta, 2,
        floors=lambda a, b: (1, 0, 0),
        derivative=lambda order, a, b: lbeta_derivative(a, b, order=order)),
    "igamma": distribution(gamma_tail, gamma_density, lambda a, x: x > a, sample_igamma, 2),
    "igammac": distribution(gamma_tail, gamma_density, lambda a, x: x > a, sample_igamma, 2, upper=True),
    "betainc": distribution(beta_tail, beta_density, lambda a, b, x: x * (a + b) > a, sample_betainc, 3),
}
