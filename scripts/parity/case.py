"""What a parity case is, and how PyTorch's results for it are recorded."""

from dataclasses import dataclass
from typing import Callable, Sequence

import torch

STEPS = 10


def exact(t):
    """Rounds to float16, so that float32 and float64 start from the same numbers."""
    return t.to(torch.float16).to(torch.float64)


def data(*shape):
    """A normal input that has a gradient, and is trained along with the parameters."""
    return fixed(*shape).requires_grad_()


def fixed(*shape):
    """A normal input without a gradient."""
    return exact(torch.randn(shape))


@dataclass
class Case:
    """A model, or a plain function, and its inputs.

    `forward(model, *inputs)` returns a tensor or a flat sequence of them. `optimizer(parameters)`
    returns anything with a `step` method.
    """

    model: Callable
    inputs: Sequence[torch.Tensor]
    forward: Callable = lambda model, *inputs: model(*inputs)
    optimizer: Callable = lambda parameters: torch.optim.SGD(parameters, lr=0.05, momentum=0.5)

    def outputs(self):
        result = self.forward(self.model, *self.inputs)
        return [result] if isinstance(result, torch.Tensor) else list(result)

    def record(self):
        """Returns the tensors that the Go package internal/check/parity reads, by name."""
        module = self.model if isinstance(self.model, torch.nn.Module) else torch.nn.Module()
        module.double()
        with torch.no_grad():
            for t in module.state_dict().values():
                if t.is_floating_point():  # ones and zeros would hide a misplaced scale or shift
                    t.copy_(exact(t + 0.25 * torch.rand_like(t) if t.unique().numel() == 1 else t))
        inputs = {f"#{i}": x for i, x in enumerate(self.inputs)}
        learned = {name: t for name, t in (dict(module.named_parameters()) | inputs).items() if t.requires_grad}
        recorded = {}

        def keep(kind, tensors):
            for name, t in tensors.items() if isinstance(tensors, dict) else enumerate(tensors):
                t = t.detach().contiguous().clone()
                recorded[f"{kind}/{name}"] = t.half() if t.is_floating_point() and exact(t).equal(t.double()) else t

        keep("state", module.state_dict())
        keep("input", self.inputs)
        optimizer = self.optimizer(list(learned.values()))
        for step in range(STEPS):
            outputs = self.outputs()
            if step == 0:
                targets = [fixed(*y.shape) for y in outputs]
                keep("output", outputs)
                keep("target", targets)
            for t in learned.values():
                t.grad = None
            sum((y - target).square().mean() for y, target in zip(outputs, targets)).backward()
            if step == 0:
                keep("grad", {name: torch.zeros_like(t) if t.grad is None else t.grad for name, t in learned.items()})
            optimizer.step()
        keep("trained", module.state_dict() | learned)
        module.eval()
        keep("eval", self.outputs())
        for name, t in recorded.items():
            if not name.startswith("input") and not t.isfinite().all():
                raise ValueError(f"{name} is not finite")
        return recorded
