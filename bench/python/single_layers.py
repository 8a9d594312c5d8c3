"""PyTorch's side of the rows in layers.go."""

import torch
from torch import nn
from torch.nn import functional
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence


class PaddedLSTM(nn.LSTM):
    def forward(self, x):
        lengths = x.shape[1] - torch.arange(len(x))
        return pad_packed_sequence(super().forward(pack_padded_sequence(x, lengths, True))[0], True)[0]


def ctc(x, count):
    batch, steps, classes = x.shape
    labels = (torch.arange(count) % (classes - 1) + 1).expand(batch, count)
    return functional.ctc_loss(x.log_softmax(-1).transpose(0, 1), labels, [steps] * batch, [count] * batch, reduction="none")


LAYERS = {
    "sign": lambda: torch.sign,
    "topk": lambda k: lambda x: x.topk(k).values,
    "randn": lambda: torch.randn_like,
    "reflect": nn.ReflectionPad2d,
    "groupnorm": nn.GroupNorm,
    "convnorm": lambda groups, width: nn.Sequential(nn.Conv2d(width, width, 1, bias=False), nn.GroupNorm(groups, width)),
    "instancenorm": nn.InstanceNorm2d,
    "prelu": nn.PReLU,
    "hardswish": nn.Hardswish,
    "normalize": lambda: lambda x: functional.normalize(x, dim=-1),
    "conv3d": lambda inputs, outputs: nn.Conv3d(inputs, outputs, 3, padding=1),
    "upconv3d": lambda inputs, outputs: nn.ConvTranspose3d(inputs, outputs, 2, 2),
    "maxpool3d": lambda: nn.MaxPool3d(2),
    "ctc": lambda count: lambda x: ctc(x, count),
    "padded": lambda width: PaddedLSTM(width, width, batch_first=True, bidirectional=True),
}


def prepare(job, state, x, y):
    layer, parameters = LAYERS[job["function"]](*job["sizes"] or ()), []
    if state:
        layer.load_state_dict(state)
        parameters = list(layer.parameters())
    if y is None:
        return torch.inference_mode()(lambda: torch.stack([layer(x)[-1]]))
    x.requires_grad_()
    return lambda: torch.stack([torch.autograd.grad((layer(x) * y).sum(), [x, *parameters])[0][-1]])
