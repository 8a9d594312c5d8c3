"""Optimizers, parameter groups, clipping, accumulation and schedules, on one small network."""

from case import Case, fixed
from torch import nn
from torch.nn.utils import clip_grad_norm_, clip_grad_value_
from torch.optim import SGD, Adagrad, Adam, AdamW, RMSprop
from torch.optim import lr_scheduler as schedules

# What a plateau schedule is told after each step.
METRICS = [5, 4, 4, 4.1, 3.9999, 4, 4, 3, 3, 3]


class Loop:
    """The lines that surround an optimizer's step in a PyTorch training loop."""

    def __init__(self, optimizer, schedule=None, clip=None, accumulate=1):
        self.optimizer, self.clip, self.accumulate = optimizer, clip, accumulate
        self.schedule = schedule(optimizer) if schedule else None
        self.parameters = [p for group in optimizer.param_groups for p in group["params"]]
        self.held, self.steps = [], 0

    def step(self):
        self.held.append([p.grad.clone() for p in self.parameters])
        if len(self.held) < self.accumulate:
            return
        for p, grads in zip(self.parameters, zip(*self.held)):
            p.grad = sum(grads) / self.accumulate
        self.held = []
        if self.clip:
            self.clip(self.parameters)
        self.optimizer.step()
        if isinstance(self.schedule, schedules.ReduceLROnPlateau):
            self.schedule.step(METRICS[self.steps])
        elif self.schedule:
            self.schedule.step()
        self.steps += 1


def groups(p, rate, **settings):
    return [{"params": p[:2]}, {"params": p[2:], "lr": rate, **settings}]


def warmup(optimizer, steps):
    return schedules.LinearLR(optimizer, 1 / steps, total_iters=steps - 1)


OPTIMIZERS = {
    "sgd": lambda p: SGD(p, 0.1),
    "sgd_momentum": lambda p: SGD(p, 0.1, momentum=0.9, dampening=0.25, weight_decay=0.1),
    "sgd_nesterov": lambda p: SGD(p, 0.1, momentum=0.8, nesterov=True, weight_decay=0.1),
    "adam": lambda p: Adam(p, 0.05),
    "adam_options": lambda p: Adam(p, 0.05, betas=(0.7, 0.9), eps=1e-2, weight_decay=0.1),
    "adamw": lambda p: AdamW(p, 0.05),
    "adamw_groups": lambda p: AdamW(groups(p, 0.005, weight_decay=0, betas=(0.5, 0.8)), 0.05, weight_decay=0.3),
    "rmsprop": lambda p: RMSprop(p, 0.01),
    "rmsprop_options": lambda p: RMSprop(p, 0.01, alpha=0.9, eps=1e-3, momentum=0.5, centered=True, weight_decay=0.1),
    "adagrad": lambda p: Adagrad(p, 0.1),
    "adagrad_options": lambda p: Adagrad(p, 0.1, lr_decay=0.2, initial_accumulator_value=0.5, eps=1e-3, weight_decay=0.1),
    "clip_norm": lambda p: Loop(SGD(p, 0.3), clip=lambda p: clip_grad_norm_(p, 0.5)),
    "clip_value": lambda p: Loop(SGD(p, 0.1), clip=lambda p: clip_grad_value_(p, 0.1)),
    "accumulate": lambda p: Loop(Adam(p, 0.05, eps=0.1), clip=lambda p: clip_grad_norm_(p, 0.5), accumulate=3),
    "warmup": lambda p: Loop(SGD(p, 0.1), lambda o: warmup(o, 4)),
    "step_decay": lambda p: Loop(SGD(p, 0.1), lambda o: schedules.StepLR(o, 3, 0.5)),
    "multi_step": lambda p: Loop(SGD(p, 0.1), lambda o: schedules.MultiStepLR(o, [2, 7, 7], 0.5)),
    "lambda": lambda p: Loop(SGD(p, 0.1), lambda o: schedules.LambdaLR(o, lambda step: 1 / (1 + step))),
    "cosine": lambda p: Loop(SGD(groups(p, 0.05), 0.1), lambda o: schedules.CosineAnnealingLR(o, 9, 0.01)),
    "cosine_warmup": lambda p: Loop(
        SGD(p, 0.1), lambda o: schedules.SequentialLR(o, [warmup(o, 3), schedules.CosineAnnealingLR(o, 7)], [3])
    ),
    "chained": lambda p: Loop(SGD(p, 0.1), lambda o: schedules.ChainedScheduler([warmup(o, 4), schedules.StepLR(o, 3, 0.5)])),
    "one_cycle_sgd": lambda p: Loop(SGD(p, 0.1), lambda o: schedules.OneCycleLR(o, 0.1, 10)),
    "one_cycle_adam": lambda p: Loop(
        Adam(p, 0.05),
        lambda o: schedules.OneCycleLR(o, 0.05, 10, pct_start=0.45, div_factor=5, final_div_factor=3, base_momentum=0.6, max_momentum=0.8),
    ),
    "one_cycle_fixed": lambda p: Loop(RMSprop(p, 0.01), lambda o: schedules.OneCycleLR(o, 0.01, 10, cycle_momentum=False)),
    "plateau": lambda p: Loop(SGD(p, 0.1), lambda o: schedules.ReduceLROnPlateau(o, patience=1)),
    "plateau_options": lambda p: Loop(
        SGD(groups(p, 0.05), 0.1),
        lambda o: schedules.ReduceLROnPlateau(o, "max", factor=0.5, patience=0, threshold=0.01, cooldown=2, min_lr=0.02),
    ),
}

CASES = {
    name: lambda make=make: Case(nn.Sequential(nn.Linear(2, 3), nn.Tanh(), nn.Linear(3, 2)), [fixed(4, 2)], optimizer=make)
    for name, make in OPTIMIZERS.items()
}
