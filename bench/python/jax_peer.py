"""JAX's side of the benchmark. compiled.go has the same programs for Adjoint."""

import functools
import math
import os

import jax
import jax.numpy as jnp
import numpy as np
from safetensors.numpy import load_file, save_file

import protocol

VISCOSITY = 0.01 / math.pi
BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8


def network(layers, x, activation):
    for weight, bias in layers[:-1]:
        x = activation(x @ weight + bias)
    weight, bias = layers[-1]
    return x @ weight + bias


def cross_entropy(layers, x, labels):
    log_probabilities = jax.nn.log_softmax(network(layers, x, jax.nn.relu))
    return -jnp.take_along_axis(log_probabilities, labels[..., None], axis=-1).mean()


def squared_error(layers, x, y):
    return jnp.mean((network(layers, x, jnp.tanh) - y) ** 2)


def burgers_reverse(layers, points):
    def u(x, t):
        return network(layers, jnp.stack([x, t]), jnp.tanh)[0]

    def slope(x, t):
        value, (u_x, u_t) = jax.value_and_grad(u, (0, 1))(x, t)
        return u_x, (value, u_t)

    def residual(x, t):
        (u_x, (value, u_t)), u_xx = jax.value_and_grad(slope, has_aux=True)(x, t)
        return u_t + value * u_x - VISCOSITY * u_xx

    return jnp.mean(jax.vmap(residual)(points[:, 0], points[:, 1]) ** 2)


def burgers_forward(layers, points):
    along_x, along_t = (jnp.broadcast_to(direction, points.shape) for direction in jnp.eye(2))
    u = functools.partial(network, layers, activation=jnp.tanh)
    value, u_t = jax.jvp(u, (points,), (along_t,))
    u_x, u_xx = jax.jvp(lambda z: jax.jvp(u, (z,), (along_x,))[1], (points,), (along_x,))
    return jnp.mean((u_t + value * u_x - VISCOSITY * u_xx) ** 2)


LOSSES = {
    "mlp": cross_entropy,
    "regression": squared_error,
    "burgers-reverse": burgers_reverse,
    "burgers-forward": burgers_forward,
}


def training(loss, layers, batch, rate):
    @functools.partial(jax.jit, donate_argnums=0)
    def adam(state, *batch):
        count, layers, means, squares = state
        value, grads = jax.value_and_grad(loss)(layers, *batch)
        count += 1
        means = jax.tree.map(lambda m, g: BETA1 * m + (1 - BETA1) * g, means, grads)
        squares = jax.tree.map(lambda v, g: BETA2 * v + (1 - BETA2) * g * g, squares, grads)
        size, correction = rate / (1 - BETA1**count), 1 / (1 - BETA2**count)
        layers = jax.tree.map(lambda p, m, v: p - size * m / (jnp.sqrt(v * correction) + EPSILON), layers, means, squares)
        return (count, layers, means, squares), value

    state = jnp.zeros((), jnp.int32), layers, jax.tree.map(jnp.zeros_like, layers), jax.tree.map(jnp.zeros_like, layers)

    def step():
        nonlocal state
        state, value = adam(state, *batch)
        return value.block_until_ready()

    return step


def schools(tensors):
    effects, errors = tensors["y"], tensors["errors"]

    def log_density(mu, log_tau, eta):
        tau = jnp.exp(log_tau)
        prior = log_tau - jnp.log1p((tau / 5) ** 2) - 0.5 * (mu / 5) ** 2
        misfit = (effects - (mu + tau * eta)) / errors
        return prior - 0.5 * jnp.sum(eta**2 + misfit**2)

    def value_and_gradient(*position):
        value, grads = jax.value_and_grad(log_density, (0, 1, 2))(*position)
        return value, *grads

    return compiled(value_and_gradient, tensors["mu"], tensors["log_tau"], tensors["x"])


def per_sample_gradients(layers, x, labels):
    return tuple(jax.tree.leaves(jax.vmap(jax.grad(cross_entropy), (None, 0, 0))(layers, x, labels)))


def compiled(function, *args):
    function = jax.jit(function)

    def run():
        results = function(*args)
        results[0].block_until_ready()  # a program's results become ready together
        return results

    return run


def prepare(job, path, rate):
    """Returns the function to time."""
    kind, tensors = job["kind"], {name: jnp.array(t) for name, t in load_file(path).items()}
    if kind == "schools":
        return schools(tensors)
    # A weight is [in, out], as in Flax.
    layers = [(tensors[f"model.{2 * i}.weight"].T, tensors[f"model.{2 * i}.bias"]) for i in range(len(job["sizes"]) - 1)]
    batch = [tensors[name] for name in ("x", "y") if name in tensors]
    if kind == "per-sample":
        return compiled(per_sample_gradients, layers, *batch)
    return training(LOSSES[kind], layers, batch, rate)


def save(tensors, path):
    save_file({name: np.array(t) for name, t in tensors.items()}, path)


if __name__ == "__main__":
    # Otherwise a program is handed to one more thread, and the caller has to be woken when it ends.
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    protocol.serve(f"JAX {jax.__version__}, threads: {os.environ['PJRT_NPROC']}", prepare, save)
