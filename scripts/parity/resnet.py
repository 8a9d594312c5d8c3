"""ResNets with torchvision's names. As a script, it saves a ResNet-18 and its logits: resnet.py FOLDER"""

import sys
from pathlib import Path

import torch
from torch import nn


class Block(nn.Module):
    """Convolutions, given as (channels, kernel, stride), each with its normalisation, and a shortcut."""

    def __init__(self, channels_in, stride, *stages):
        super().__init__()
        self.depth, width = len(stages), channels_in
        for i, (channels, kernel, step) in enumerate(stages, 1):
            self.add_module(f"conv{i}", nn.Conv2d(width, channels, kernel, step, kernel // 2, bias=False))
            self.add_module(f"bn{i}", nn.BatchNorm2d(channels))
            width = channels
        self.downsample = nn.Sequential()
        if stride != 1 or width != channels_in:
            self.downsample.extend([nn.Conv2d(channels_in, width, 1, stride, bias=False), nn.BatchNorm2d(width)])

    def forward(self, x):
        y = x
        for i in range(1, self.depth + 1):
            y = getattr(self, f"bn{i}")(getattr(self, f"conv{i}")(y))
            if i == self.depth:
                y += self.downsample(x)
            y = y.relu_()
        return y


def basic_block(channels_in, channels, stride=1):
    return Block(channels_in, stride, (channels, 3, stride), (channels, 3, 1))


def bottleneck(channels_in, channels, stride=1):
    return Block(channels_in, stride, (channels // 4, 1, 1), (channels // 4, 3, stride), (channels, 1, 1))


def resnet18():
    model = nn.Sequential()
    model.conv1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False)
    model.bn1 = nn.BatchNorm2d(64)
    model.relu = nn.ReLU(inplace=True)
    model.maxpool = nn.MaxPool2d(3, 2, 1)
    for i, (channels_in, channels, stride) in enumerate([(64, 64, 1), (64, 128, 2), (128, 256, 2), (256, 512, 2)], 1):
        model.add_module(f"layer{i}", nn.Sequential(basic_block(channels_in, channels, stride), basic_block(channels, channels)))
    model.avgpool = nn.AdaptiveAvgPool2d(1)
    model.flatten = nn.Flatten()
    model.fc = nn.Linear(512, 1000)
    return model


def save(folder):
    torch.manual_seed(0)
    model = resnet18()
    with torch.no_grad():
        for norm in model.modules():
            if isinstance(norm, nn.BatchNorm2d):  # statistics that fit, so that the logits depend on the image
                norm.momentum = 1
                norm.weight.uniform_(0.5, 1.5)
                norm.bias.uniform_(-0.5, 0.5)
        model(torch.randn(2, 3, 224, 224))
        images = torch.randn(2, 3, 224, 224)
        torch.save(model.state_dict(), folder / "resnet18.pt")
        torch.save({"images": images, "logits": model.eval()(images)}, folder / "results.pt")


if __name__ == "__main__":
    save(Path(sys.argv[1]))
