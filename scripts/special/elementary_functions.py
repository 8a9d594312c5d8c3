"""The elementary functions, the activations, and the error and Bessel functions."""

import math

import mpmath as m
from mpmath import mp, mpf

from spec import Function


def sigmoid(x):
    return 1 / (1 + m.exp(-x))


def softplus(x):
    return m.log1p(m.exp(x))


def gelu(x):
    return x * m.ncdf(x)


def gelu_tanh(x):
    return x * sigmoid(m.sqrt(8 / m.pi) * (x + mpf("0.044715") * x**3))


def silu(x):
    return x * sigmoid(x)


def mish(x):
    return x * m.tanh(softplus(x))


def erfcx(x):
    with mp.extraprec(300):
        return m.erfc(x) * m.exp(x * x)


def log_ndtr(x):
    return m.log1p(-m.ncdf(-x)) if x > 0 else m.log(m.ncdf(x))


def ndtri(p):
    if 0.01 < p < 0.99:
        return m.sqrt(2) * m.erfinv(2 * p - 1)
    if p > 0.5:
        return -ndtri(1 - p)
    z, step = -m.sqrt(-2 * m.log(p)), 1
    while abs(step) > m.sqrt(mp.eps) / 1024:
        step = m.log(m.ncdf(z) / p) * m.ncdf(z) / m.npdf(z)
        z -= step
    return z


def erfinv(x):
    return m.erfinv(x) if abs(x) < 0.9 else -m.sign(x) * ndtri((1 - abs(x)) / 2) / m.sqrt(2)


def logit(x):
    return 2 * m.atanh(2 * x - 1) if x > 0.25 else m.log(x / (1 - x))


def log_add_exp(x, y):
    with mp.extraprec(120):
        return max(x, y) + softplus(-abs(x - y))


def line(reach, *landmarks):
    """Tiny, ordinary and large arguments of both signs, and those close to each landmark."""
    return lambda d: d.pick(
        d.signed(high=1), d.uniform(-4, 4), d.uniform(-4, 4), d.signed(1e-3, reach), d.signed(1, reach),
        *([d.uniform(-reach, reach)] if reach < 1e4 else []),
        *([d.near(d.pick(*landmarks))] if landmarks else []),
    )


def positive(*landmarks):
    return lambda d: d.pick(d.spread(), d.uniform(0, 4), d.spread(1e-3, 1e3), d.near(d.pick(*landmarks), 0.3))


def below_one(d):
    return 1 - d.spread(d.epsilon, 0.5)


def within_one(d):
    return d.pick(-1, 1) * d.pick(d.spread(high=0.9), d.uniform(0, 1), d.uniform(0, 1), below_one(d))


def probability(d):
    return d.pick(d.spread(high=0.9), d.uniform(0, 1), d.near(0.5, 0.2), below_one(d))


def angle(d):
    return d.pick(line(math.inf)(d), d.signed(1, 1e15), round(d.signed(1, 1e13)) * math.pi / 2)


def pair(d):
    scale = d.spread(1e-30, 1e30)
    return d.pick((d.signed(), d.signed()), (d.uniform(-4, 4), d.uniform(-4, 4)),
                  (scale * d.signed(1e-6, 1e6), scale * d.signed(1e-6, 1e6)))


def power(d):
    base = d.pick(d.spread(), d.near(1), d.uniform(0, 10))
    return base, d.pick(d.uniform(-5, 5), d.uniform(-740, 700) / math.log(base), round(d.uniform(-9, 9)))


def log_probabilities(d):
    p = d.uniform(0, 1)
    return d.pick((line(800)(d), line(800)(d)), (math.log(p), math.log1p(-p) + d.pick(0, d.signed(1e-12, 1))))


def above_minus_one(d):
    return d.pick(d.spread(), within_one(d), d.uniform(-1, 4))


def quotient(d):
    return d.signed(1e-3, 1e12) * d.uniform(0.5, 1), d.signed(1e-2, 1e2)


FUNCTIONS = {
    "div": Function(lambda x, y: x / y, pair, 2),
    "reciprocal": Function(lambda x: 1 / x, line(math.inf)),
    "sqrt": Function(m.sqrt, positive(1)),
    "rsqrt": Function(lambda x: 1 / m.sqrt(x), positive(1)),
    "pow": Function(m.power, power, 2),
    "hypot": Function(m.hypot, pair, 2),
    "mod": Function(lambda x, y: x - y * m.floor(x / y), quotient, 2),
    "fmod": Function(lambda x, y: x - y * int(x / y), quotient, 2),
    "exp": Function(m.exp, line(750, 709.7)),
    "exp2": Function(lambda x: 2**x, line(1080, 1023.9)),
    "expm1": Function(m.expm1, line(750, 709.7)),
    "log": Function(m.log, positive(1)),
    "log2": Function(lambda x: m.log(x, 2), positive(1)),
    "log10": Function(m.log10, positive(1)),
    "log1p": Function(m.log1p, above_minus_one),
    "sin": Function(m.sin, angle),
    "cos": Function(m.cos, angle),
    "tan": Function(m.tan, angle),
    "asin": Function(m.asin, within_one),
    "acos": Function(m.acos, within_one),
    "atan": Function(m.atan, line(math.inf, 3**-0.5)),
    "atan2": Function(m.atan2, pair, 2),
    "sinh": Function(m.sinh, line(712, 710.4)),
    "cosh": Function(m.cosh, line(712, 710.4)),
    "tanh": Function(m.tanh, line(380, 0.6584789484624084)),
    "asinh": Function(m.asinh, line(math.inf)),
    "acosh": Function(m.acosh, lambda d: 1 + d.pick(d.spread(d.epsilon, 9), d.uniform(0, 4), d.spread(1))),
    "atanh": Function(m.atanh, within_one),
    "sigmoid": Function(sigmoid, line(750)),
    "softplus": Function(softplus, line(750)),
    "log_sigmoid": Function(lambda x: -softplus(-x), line(750)),
    "log_add_exp": Function(log_add_exp, log_probabilities, 2, floors=lambda x, y: (abs(max(x, y)) / 2**48, 0, 0)),
    "elu": Function(lambda x, alpha: x if x > 0 else alpha * m.expm1(x), lambda d: (line(750)(d), d.uniform(0, 2))),
    "gelu": Function(gelu, line(40, -0.7517915246935645, 2**0.5)),
    "gelu_tanh": Function(gelu_tanh, line(23, -0.7524614220710163)),
    "silu": Function(silu, line(760, -1.2784645427610738)),
    "mish": Function(mish, line(760, -1.1924312145154952)),
    "erf": Function(m.erf, line(28)),
    "erfc": Function(m.erfc, line(28)),
    "erfcx": Function(erfcx, lambda d: d.pick(line(27)(d), line(27)(d), d.spread(1, 1e30))),
    "erfinv": Function(erfinv, within_one),
    "ndtr": Function(m.ncdf, line(40)),
    "ndtri": Function(ndtri, probability),
    "log_ndtr": Function(log_ndtr, lambda d: d.pick(line(40)(d), line(40)(d), -d.spread(1, 1e12))),
    "i0": Function(lambda x: m.besseli(0, x), line(715, 713.9)),
    "i1": Function(lambda x: m.besseli(1, x), line(715, 713.9)),
    "i0e": Function(lambda x: m.besseli(0, x) * m.exp(-abs(x)), lambda d: d.pick(line(70)(d), line(1e30)(d))),
    "i1e": Function(lambda x: m.besseli(1, x) * m.exp(-abs(x)), lambda d: d.pick(line(70, 1.545)(d), line(1e30)(d))),
    "sinc": Function(lambda x: m.sinpi(x) / (m.pi * x), line(1e18, 1, 1.4302966531242027, -7, 100.5)),
    "logit": Function(logit, probability),
    "xlogy": Function(lambda x, y: x * m.log(y), lambda d: (line(1e30)(d), positive(1)(d)), 2),
    "xlog1py": Function(lambda x, y: x * m.log1p(y), lambda d: (line(1e30)(d), above_minus_one(d)), 2),
    "entr": Function(lambda x: -x * m.log(x), positive(1, 1 / math.e)),
}
