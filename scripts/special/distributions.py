"""Writes the true values that special/dist is tested against. It needs mpmath and SciPy.

    python scripts/special/distributions.py

mpmath evaluates the textbook formulas with so many digits that their cancellation does no harm, and
differences them for gradients. SciPy gives a second opinion at ordinary parameters.
"""

import json
import math
import pathlib

import numpy as np
from mpmath import mp, mpf
from scipy import stats

from gamma_functions import beta_tail, gamma_tail

mp.prec = 420
ln, lgamma, psi, HALF = mp.log, mp.loggamma, mp.digamma, mpf(0.5)
CASES = []


def lbeta(a, b):
    return lgamma(a) + lgamma(b) - lgamma(a + b)


def gamma_cdf(a, x, upper=False):
    tail = gamma_tail(a, x, x > a)
    return tail if (x > a) == upper else 1 - tail


def beta_cdf(a, b, x, upper=False):
    side = x * (a + b) > a
    tail = beta_tail(a, b, x, side)
    return tail if side == upper else 1 - tail


def student_cdf(df, loc, scale, x):
    t = (x - loc) / scale
    tail = beta_cdf(df / 2, HALF, df / (df + t * t)) / 2
    return tail if t < 0 else 1 - tail


def student_entropy(df, loc, scale):
    return (df + 1) / 2 * (psi((df + 1) / 2) - psi(df / 2)) + ln(df) / 2 + lbeta(df / 2, HALF) + ln(scale)


def dirichlet_entropy(*a):
    total = sum(a)
    return sum(lgamma(v) - (v - 1) * psi(v) for v in a) - lgamma(total) + (total - len(a)) * psi(total)


def dirichlet_kl(a, b):
    each = sum(lgamma(v) - lgamma(u) + (u - v) * (psi(u) - psi(sum(a))) for u, v in zip(a, b))
    return lgamma(sum(a)) - lgamma(sum(b)) + each


def summed_entropy(first, ratio):
    """From the mass at 0 and the ratio of each to the one before."""
    total, mass, k = 0, first, 0
    while mass and (mass > mpf(10) ** -25 * total or ratio(k + 1) >= 1):
        total -= mass * ln(mass)
        k += 1
        mass *= ratio(k)
    return total


LOG_PROB = {
    "Normal": lambda m, s, x: -(((x - m) / s) ** 2) / 2 - ln(s * mp.sqrt(2 * mp.pi)),
    "LogNormal": lambda m, s, x: LOG_PROB["Normal"](m, s, ln(x)) - ln(x),
    "StudentT": lambda v, m, s, x: -(v + 1) / 2 * mp.log1p(((x - m) / s) ** 2 / v) - lbeta(v / 2, HALF) - ln(v) / 2 - ln(s),
    "Cauchy": lambda m, s, x: -ln(mp.pi * s * (1 + ((x - m) / s) ** 2)),
    "Laplace": lambda m, s, x: -abs(x - m) / s - ln(2 * s),
    "Uniform": lambda a, b, x: -ln(b - a),
    "Exponential": lambda r, x: ln(r) - r * x,
    "Gamma": lambda a, r, x: a * ln(r) + (a - 1) * ln(x) - r * x - lgamma(a),
    "Beta": lambda a, b, x: (a - 1) * ln(x) + (b - 1) * mp.log1p(-x) - lbeta(a, b),
    "Dirichlet3": lambda *v: sum((a - 1) * ln(x) - lgamma(a) for a, x in zip(v[:3], v[3:])) + lgamma(sum(v[:3])),
    "Bernoulli": lambda p, k: ln(p) if k else mp.log1p(-p),
    "BernoulliLogits": lambda l, k: -mp.log1p(mp.exp(-l if k else l)),
    "Poisson": lambda r, k: k * ln(r) - r - lgamma(k + 1),
    "Binomial": lambda n, p, k: lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1) + k * ln(p) + (n - k) * mp.log1p(-p),
    "NegativeBinomial": lambda r, p, k: lgamma(k + r) - lgamma(r) - lgamma(k + 1) + k * ln(p) + r * mp.log1p(-p),
}
CDF = {
    "Normal": lambda m, s, x: mp.ncdf(x, m, s),
    "LogNormal": lambda m, s, x: mp.ncdf(ln(x), m, s),
    "StudentT": student_cdf,
    "Cauchy": lambda m, s, x: mp.atan2(s, m - x) / mp.pi,
    "Laplace": lambda m, s, x: mp.exp((x - m) / s) / 2 if x < m else 1 - mp.exp((m - x) / s) / 2,
    "Uniform": lambda a, b, x: (x - a) / (b - a),
    "Exponential": lambda r, x: -mp.expm1(-r * x),
    "Gamma": lambda a, r, x: gamma_cdf(a, r * x),
    "Beta": beta_cdf,
    "Poisson": lambda r, k: gamma_cdf(k + 1, r, upper=True),
    "Binomial": lambda n, p, k: beta_cdf(k + 1, n - k, p, upper=True) if k < n else mpf(1),
    "NegativeBinomial": lambda r, p, k: beta_cdf(k + 1, r, p, upper=True),
}
ENTROPY = {
    "StudentT": student_entropy,
    "Gamma": lambda a, r: a - ln(r) + lgamma(a) + (1 - a) * psi(a),
    "Beta": dirichlet_entropy,
    "Dirichlet3": dirichlet_entropy,
    "Poisson": lambda r: summed_entropy(mp.exp(-r), lambda k: r / k),
    "Binomial": lambda n, p: summed_entropy((1 - p) ** n, lambda k: (n - k + 1) / k * p / (1 - p)),
    "NegativeBinomial": lambda r, p: summed_entropy((1 - p) ** r, lambda k: (r + k - 1) / k * p),
}
KL = {
    "Normal": lambda m, s, n, t: ln(t / s) + (s * s + (m - n) ** 2) / (2 * t * t) - HALF,
    "Gamma": lambda a, r, b, s: (a - b) * psi(a) - lgamma(a) + lgamma(b) + b * ln(r / s) + a * (s - r) / r,
    "Beta": lambda *v: dirichlet_kl(v[:2], v[2:]),
    "Dirichlet3": lambda *v: dirichlet_kl(v[:3], v[3:]),
    "Poisson": lambda r, s: r * ln(r / s) + s - r,
    "BernoulliLogits": lambda l, m: sum(
        mp.exp(LOG_PROB["BernoulliLogits"](l, k)) * (LOG_PROB["BernoulliLogits"](l, k) - LOG_PROB["BernoulliLogits"](m, k)) for k in (0, 1)),
}
DISCRETE = {"Bernoulli", "BernoulliLogits", "Poisson", "Binomial", "NegativeBinomial"}

# Parameters, and then the points at which to evaluate them.
POINTS = {
    "Normal": [((1.5, 2), (-70, 0.3, 9)), ((1e10, 1e-3), (1e10 + 2**-9,))],
    "LogNormal": [((0.5, 1.5), (1e-20, 0.7, 3e3))],
    "StudentT": [((3.5, 1, 2), (-1e9, -4, 0.999, 1.02, 30)), ((0.01, 0, 1), (-1e200, -3, 1e-5)), ((1, 0, 1), (-1e140,)),
                 ((1e3, 0, 1), (-50, -0.004, 2)), ((1e15, 0, 1), (-30, -1, 1e-9, 0.5))],
    "Cauchy": [((1, 2), (-1e200, -5, 1.5, 1e6))],
    "Laplace": [((1, 2), (-1200, 0.5, 20))],
    "Uniform": [((-1, 3), (-0.75, 2.5))],
    "Exponential": [((2.5,), (1e-300, 0.3, 12))],
    "Gamma": [((2.5, 1.7), (1e-100, 0.4, 3, 18)), ((1e-3, 2), (1e-250, 1e-9, 4)), ((1e-9, 1), (0.01,)), ((300, 0.1), (900, 3100)),
              ((1e5, 3), (1e-30, 3e4, 33400)), ((1e15, 0.3), ((1e15 + 4e7) / 0.3, (1e15 - 9e8) / 0.3)), ((1e24, 1), (1e24 + 1e12,))],
    "Beta": [((2.5, 0.6), (1e-100, 0.4, 1 - 2**-50)), ((1e-3, 2e-3), (1e-200, 0.3)), ((0.5, 1e12), (1e-14, 2e-11)),
             ((3e4, 5e4), (1e-40, 0.35, 0.376)), ((1e15, 3e15), (0.25 + 1e-8, 0.25 - 2e-7)), ((1e9, 2), (1 - 3e-9,))],
    "Dirichlet3": [((0.5, 2, 7), ((0.25, 0.125, 0.625),)), ((1e15, 1e15, 2e15), ((0.25 + 2**-27, 0.25 - 2**-27, 0.5),)),
                   ((1e-5, 1e8, 3), ((2**-40, 1 - 2**-25 - 2**-40, 2**-25),))],
    "Bernoulli": [((1e-30,), (0, 1)), ((0.3,), (0, 1))],
    "BernoulliLogits": [((-900,), (1,)), ((50,), (0, 1))],
    "Poisson": [((3.5,), (0, 4, 30)), ((1e-20,), (0, 2)), ((700,), (3, 720)), ((3e4,), (29e3,)), ((1e15,), (1e15 + 2e7, 1e15 - 5e8))],
    "Binomial": [((12, 0.3), (0, 5, 12)), ((1e15, 1e-14), (0, 9, 40)), ((1e15, 0.3), (3e14 - 1e7,)), ((4000, 0.6), (2000, 2410)),
                 ((50, 1 - 2**-40), (48, 50))],
    "NegativeBinomial": [((2.5, 0.6), (0, 3, 90)), ((1e15, 4e-15), (0, 5)), ((1e-6, 0.99), (0, 1, 400)), ((0.4, 0.995), (20,)),
                         ((60, 0.95), (1000,)), ((500, 0.8), (2100,)), ((1e12, 0.25), (333333e6,))],
}
PAIRS = {
    "Normal": [(1, 2, -1, 0.5), (0, 1, 1e-9, 1 + 2**-30), (0, 1e-200, 0, 1)],
    "Gamma": [(2.5, 1.5, 0.3, 4), (1e15, 1, 1e15 + 3e7, 1), (1e-6, 1, 2e-6, 3), (1e12, 2, 3, 1e-11)],
    "Beta": [(2.5, 1.5, 0.3, 4), (2.0**40, 2.0**40, 2.0**41, 2.0**41), (3e12, 1e12, 1, 1)],
    "Dirichlet3": [(0.5, 2, 7, 1, 1, 3), (1e12, 2e12, 1e12, 0.5, 0.5, 0.5)],
    "Poisson": [(3, 5), (1e15, 1e15 + 1e7), (1e-200, 1e200)],
    "BernoulliLogits": [(0.5, -1), (3, -900), (-40, -41)],
}


def slope(f, args, i):
    step = (abs(args[i]) or abs(args[-1]) or 1) * mpf(2) ** -130
    return (f(*args[:i], args[i] + step, *args[i + 1 :]) - f(*args[:i], args[i] - step, *args[i + 1 :])) / (2 * step)


def add(family, method, args, f, gradient=None):
    args = [mpf(a) for a in args]
    counts = {0} if family == "Binomial" else set()
    if family in DISCRETE and method in ("LogProb", "CDF"):
        counts.add(len(args) - 1)
    gradient = gradient or [0 if i in counts else slope(f, args, i) for i in range(len(args))]
    CASES.append({"Family": family, "Method": method, "Args": list(map(float, args)),
                  "Value": float(f(*args)), "Gradient": list(map(float, gradient))})
    return CASES[-1]


def add_quantile(family, parameters, x, p):
    """Rounding p moves its quantile from x by a few of Newton's steps."""
    cdf, parameters, x = CDF[family], [mpf(v) for v in parameters], mpf(x)
    for _ in range(4):
        density = mp.exp(LOG_PROB[family](*parameters, x))
        x -= (cdf(*parameters, x) - p) / density
    gradient = [-slope(cdf, [*parameters, x], i) / density for i in range(len(parameters))] + [1 / density]
    if all(abs(g) < 1e300 for g in gradient):
        add(family, "Quantile", [*parameters, p], lambda *_: x, gradient)


def mpmath_cases():
    for family, groups in POINTS.items():
        for parameters, points in groups:
            too_long = {"Poisson": parameters[0] > 1e5, "Binomial": math.prod(parameters) > 1e5, "NegativeBinomial": math.prod(parameters) > 1e5}
            if family in ENTROPY and not too_long.get(family):
                add(family, "Entropy", parameters, ENTROPY[family])
            for x in points:
                add(family, "LogProb", [*parameters, *np.atleast_1d(x).tolist()], LOG_PROB[family])
                if family in CDF:
                    p = add(family, "CDF", [*parameters, x], CDF[family])["Value"]
                    if family not in DISCRETE and 1e-300 < p < 1 - 1e-13:
                        add_quantile(family, parameters, x, p)
    for family, pairs in PAIRS.items():
        for args in pairs:
            add(family, "KL", args, KL[family])
    return CASES


def scipy_cases():
    line, unit, counts = [-3, 0.2, 1, 6], [-1, 0, 0.2, 0.9, 1, 2], [-1, 0, 1, 2.5, 3, 7, 12]
    weights = np.array([1, 0, 5, 2]) / 8
    covariance = [[2, 0.6, -0.3], [0.6, 1, 0.2], [-0.3, 0.2, 0.5]]
    for family, parameters, d, points in [
        ("Normal", [1, 2], stats.norm(1, 2), line),
        ("LogNormal", [0.5, 0.8], stats.lognorm(0.8, scale=math.exp(0.5)), line + [0]),
        ("StudentT", [4.5, 1, 2], stats.t(4.5, 1, 2), line),
        ("Cauchy", [1, 2], stats.cauchy(1, 2), line),
        ("Laplace", [1, 2], stats.laplace(1, 2), line),
        ("Uniform", [0, 1], stats.uniform(0, 1), unit),
        ("Exponential", [2.5], stats.expon(scale=0.4), unit),
        ("Gamma", [2.5, 2], stats.gamma(2.5, scale=0.5), unit),
        ("Gamma", [1, 2], stats.gamma(1, scale=0.5), unit),
        ("Gamma", [0.5, 2], stats.gamma(0.5, scale=0.5), unit),
        ("Beta", [2.5, 0.5], stats.beta(2.5, 0.5), unit),
        ("Beta", [1, 3], stats.beta(1, 3), unit),
        ("Bernoulli", [0.35], stats.bernoulli(0.35), unit),
        ("Binomial", [7, 0.35], stats.binom(7, 0.35), counts),
        ("Poisson", [3.5], stats.poisson(3.5), counts),
        ("NegativeBinomial", [2.5, 0.6], stats.nbinom(2.5, 0.4), counts),
        ("Categorical4", [1, 0, 5, 2], stats.rv_discrete(values=(range(4), weights)), counts),
        ("CategoricalLogits4", [0, -math.inf, math.log(5), math.log(2)], stats.rv_discrete(values=(range(4), weights)), counts),
        ("Dirichlet3", [0.5, 2, 7], stats.dirichlet([0.5, 2, 7]), [[0.2, 0.3, 0.5]]),
        ("MultivariateNormal3", [1, 2, 3, *np.ravel(covariance)], stats.multivariate_normal([1, 2, 3], covariance), [[0.5, 4, 2]]),
    ]:
        def case(method, values, point=()):
            texts = [[repr(float(v)) for v in np.ravel(part)] for part in ([*parameters, *np.ravel(point)], values)]
            return {"Family": family, "Method": method, "Args": texts[0], "Values": texts[1]}

        vector = family.endswith("3")
        yield case("Entropy", d.entropy())
        if family == "MultivariateNormal3":
            yield from (case("Mean", d.mean), case("Variance", np.diag(covariance)))
        elif family != "Cauchy":
            yield from (case("Mean", d.mean()), case("Variance", d.var()))
        for x in points:
            yield case("LogProb", d.logpdf(x) if hasattr(getattr(d, "dist", d), "logpdf") else d.logpmf(x), x)
            if not vector:
                yield case("CDF", d.cdf(x), x)
        for p in [] if vector else [0, 0.01, 0.3, 0.5, 0.97, 1]:
            yield case("Quantile", max(d.ppf(p), d.support()[0]), p)


if __name__ == "__main__":
    folder = pathlib.Path(__file__).resolve().parents[2] / "special/dist/testdata"
    for name, cases in (("scipy", scipy_cases), ("mpmath", mpmath_cases)):
        lines = ",\n".join(json.dumps(case, allow_nan=False) for case in cases())
        (folder / f"{name}.json").write_text(f"[\n{lines}\n]\n")
