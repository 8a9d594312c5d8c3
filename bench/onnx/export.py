"""Writes the benchmark's torchvision and transformers models, with random weights, into a folder."""

import os
import sys

import torch
import torchvision


def bert():
    import transformers

    class Encoder(torch.nn.Module):
        def __init__(self):
            super().__init__()
            config = transformers.BertConfig(hidden_size=384, num_hidden_layers=6, num_attention_heads=12, intermediate_size=1536)
            self.bert = transformers.BertModel(config, add_pooling_layer=False)

        def forward(self, ids, mask):
            return self.bert(input_ids=ids, attention_mask=mask).last_hidden_state

    ids = torch.randint(100, (2, 16))
    return Encoder(), {"ids": ids, "mask": torch.ones_like(ids)}, {0: "batch", 1: "length"}


def classifier(name):
    model = torchvision.models.get_model(name)
    with torch.no_grad():  # without running statistics, the activations would fade to subnormal numbers
        for layer in model.modules():
            if isinstance(layer, torch.nn.BatchNorm2d):
                layer.momentum = 1.0
        model.train()(torch.rand(4, 3, 96, 96) * 2 - 1)
    return model, {"x": torch.zeros(2, 3, 64, 64)}, {0: "batch", 2: "height", 3: "width"}


folder = sys.argv[1]
torch.manual_seed(0)
for name in sys.argv[2:]:
    path = os.path.join(folder, name + ".onnx")
    if not os.path.exists(path):
        model, inputs, free = bert() if name == "minilm" else classifier(name)
        torch.onnx.export(model.eval(), tuple(inputs.values()), path, input_names=list(inputs), opset_version=17,
                          dynamic_axes={key: free for key in inputs}, dynamo=False)
