"""torchvision's and transformers' models with random weights, from both of PyTorch's exporters.

    exports.py small FILE.zip       narrow models, and how one of them trains; nn/onnx/testdata/exports.zip
    exports.py large FOLDER [NAME]  more and larger ones, which TestExports runs if ADJOINT_ONNX_EXPORTS names the folder
"""

import os
import sys
import tempfile
import warnings
import zipfile
from functools import partial
from pathlib import Path

os.environ["HF_HUB_OFFLINE"] = "1"
warnings.simplefilter("ignore")

import onnx
import torch
import torchvision.models as tv
import transformers as tf
from onnxruntime import quantization
from torch import nn

from case import write_set, write_sets

tf.logging.set_verbosity_error()
torch.set_num_threads(1)


class First(nn.Module):
    """Gives a model its inputs by name, and returns its first output."""

    def __init__(self, model, *names):
        super().__init__()
        self.model, self.names = model, names

    def forward(self, x, mask=None):
        out = self.model(**dict(zip(self.names, [x, mask])))
        return next(iter(out.values()))


class Detector(nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, x):
        return tuple(self.model([x[0]])[0].values())


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.head = nn.Embedding(40, 8), nn.Linear(6, 5)
        self.lstm, self.gru = nn.LSTM(8, 6, 2, batch_first=True, bidirectional=True), nn.GRU(12, 6, batch_first=True)

    def forward(self, x, mask):
        return self.head(self.gru(self.lstm(self.embedding(x * mask))[0])[0])


def narrow_resnet():
    down = nn.Sequential(nn.Conv2d(8, 16, 1, 2, bias=False), nn.BatchNorm2d(16))
    return nn.Sequential(
        nn.Conv2d(3, 8, 5, 2, 2, bias=False), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(3, 2, 1), tv.resnet.BasicBlock(8, 8),
        tv.resnet.Bottleneck(8, 4, 2, down), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(16, 5))


def narrow_mobilenet():
    block = partial(tv.mobilenetv3.InvertedResidualConfig, dilation=1, width_mult=1)
    return tv.MobileNetV3([block(8, 3, 16, 8, True, "RE", 2), block(8, 5, 16, 8, True, "HS", 1)], 16, num_classes=5)


def images(*shapes, free=(0, 2, 3)):
    return [[torch.randn(b, 3, h, w)] for b, h, w in shapes], free


def floats(*shapes, free):
    return [[torch.randn(shape)] for shape in shapes], free


def tokens():
    feeds = [[torch.randint(1, 40, shape), torch.ones(shape, dtype=torch.int64)] for shape in [(2, 7), (1, 3), (3, 12)]]
    for _, mask in feeds:
        mask[1:, -2:] = 0
    return feeds, (0, 1)


def text(family, config, **more):
    sizes = dict(vocab_size=40, hidden_size=16, num_hidden_layers=1, num_attention_heads=4, intermediate_size=24, max_position_embeddings=16)
    return lambda: (First(family(config(**sizes | more, use_cache=False)), "input_ids", "attention_mask"), tokens())


def vision(make, *shapes, free=(0, 2, 3)):
    return lambda: (make(), images(*shapes, free=free))


TINY, USUAL = [(2, 20, 24), (1, 17, 13), (3, 12, 12)], [(2, 96, 128), (1, 224, 224), (3, 67, 75)]
SMALL = {
    "resnet": vision(narrow_resnet, *TINY),
    "mobilenet": vision(narrow_mobilenet, *TINY),
    "vit": vision(lambda: tv.VisionTransformer(12, 4, 1, 2, 16, 24, num_classes=5), (2, 12, 12), (1, 12, 12), (3, 12, 12), free=(0,)),
    "bert": text(tf.BertModel, tf.BertConfig),
    "llama": text(tf.LlamaForCausalLM, tf.LlamaConfig, num_key_value_heads=2),
    "tagger": lambda: (Tagger(), tokens()),
}
WIDE = dict(hidden_size=128, intermediate_size=256, num_hidden_layers=2)
AT_224 = [(2, 224, 224), (1, 224, 224)]
LARGE = {name: vision(getattr(tv, name), *USUAL) for name in
         ["resnet18", "mobilenet_v3_small", "efficientnet_b0", "shufflenet_v2_x0_5", "squeezenet1_1", "convnext_tiny"]} | {
    "vit": vision(lambda: tv.VisionTransformer(224, 16, 2, 3, 192, 768), *AT_224, free=(0,)),
    "swin": vision(lambda: tv.SwinTransformer([4, 4], 48, [2, 2], [3, 6], [7, 7]), *AT_224, free=(0,)),
    "lraspp": vision(lambda: First(tv.segmentation.lraspp_mobilenet_v3_large(weights_backbone=None), "input"), *USUAL),
    "maskrcnn": vision(lambda: Detector(tv.detection.maskrcnn_resnet50_fpn(
        weights_backbone=None, num_classes=3, min_size=96, max_size=160, rpn_post_nms_top_n_test=20, box_detections_per_img=4)),
        (1, 96, 128), (1, 120, 100), free=(2, 3)),
    "bert": text(tf.BertForSequenceClassification, tf.BertConfig, **WIDE),
    "gpt2": text(tf.GPT2LMHeadModel, tf.GPT2Config, **WIDE),
    "qwen3": text(tf.Qwen3ForCausalLM, tf.Qwen3Config, num_key_value_heads=2, **WIDE),
    "t5": text(tf.T5EncoderModel, tf.T5Config, d_ff=256, **WIDE),
    "whisper": lambda: (First(tf.WhisperModel(tf.WhisperConfig(encoder_layers=2, decoder_layers=1, max_source_positions=50)).encoder, "input_features"),
                        floats((2, 80, 100), (1, 80, 100), free=(0,))),
    "wav2vec2": lambda: (First(tf.Wav2Vec2Model(tf.Wav2Vec2Config(num_attention_heads=4, conv_dim=[32] * 7, **WIDE)), "input_values"),
                         floats((2, 4000), (1, 9000), free=(0, 1))),
}


def made(make):
    """Returns a model whose weights all matter, and are coarse so that they compress, with its feeds and free dims."""
    torch.manual_seed(0)
    model, (feeds, free) = make()
    for name, value in model.state_dict().items():
        if name.endswith("running_var") or value.ndim == 1 and name.endswith("weight"):
            value.uniform_(0.5, 1.25)
        elif value.is_floating_point() and value.ndim > 0:
            scale = (value[0].numel() if value.ndim > 1 else 100) ** -0.5
            value.copy_((torch.randn(value.shape) * 3).round() / 3 * scale)
    return model.eval(), feeds, free


def export(model, feeds, free, folder, dynamo, **more):
    folder.mkdir(parents=True, exist_ok=True)
    names, path = ["x", "mask"][: len(feeds[0])], folder / "model.onnx"
    if dynamo:
        more["dynamic_shapes"] = [{dim: torch.export.Dim.AUTO for dim in free} for _ in names]
    else:
        more["dynamic_axes"] = {name: {dim: f"size{dim}" for dim in free} for name in names}
    torch.onnx.export(model, tuple(feeds[0]), path, input_names=names, dynamo=dynamo, verbose=False, **more)
    stored = onnx.load(path, load_external_data=False)
    del stored.graph.value_info[:]
    for part in [stored.graph, *stored.graph.node, *stored.graph.initializer]:  # their notes name this machine's files
        del part.metadata_props[:]
        part.ClearField("doc_string")
    onnx.save(stored, path)
    write_sets(folder, [[x.numpy() for x in feed] for feed in feeds])


# The dynamo exporter fails on some of these, and takes long over others.
OLDER_EXPORTER_ONLY = "tagger maskrcnn t5 qwen3 swin lraspp convnext_tiny efficientnet_b0 shufflenet_v2_x0_5 squeezenet1_1".split()


def export_all(models, out):
    for name, make in models.items():
        for exporter in ["script", "dynamo"]:
            if exporter == "script" or name not in OLDER_EXPORTER_ONLY:
                # The optimiser mixes up the biases of a bottleneck's two convolutions that have the same input.
                export(*made(make), out / f"{name}_{exporter}", exporter == "dynamo", optimize=name != "resnet")
                print(name, exporter, flush=True)


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, feeds):
        self.feeds = iter([{"x": feed[0]} for feed in feeds])

    def get_next(self):
        return next(self.feeds, None)


def quantise(out):
    for name, how in [("bert", "dynamic"), ("resnet", "dynamic"), ("resnet", "QDQ"), ("resnet", "QOperator"), ("mobilenet", "QOperator")]:
        feeds = [[x.numpy() for x in feed] for feed in made(SMALL[name])[1]]
        source, folder = out / f"{name}_script/model.onnx", out / f"{name}_quantised_{how}"
        folder.mkdir()
        if how == "dynamic":
            quantization.quantize_dynamic(source, folder / "model.onnx", weight_type=quantization.QuantType.QUInt8)
        else:
            quantization.quantize_static(source, folder / "model.onnx", Calibration(feeds[:1]), quantization.QuantFormat[how], per_channel=True)
        write_sets(folder, feeds)


def train(out):
    """Writes a batch with its labels, and as outputs the losses of eight steps and the logits after them."""
    for name, exporter in [("vit", "script"), ("vit", "dynamo"), ("resnet", "frozen"), ("resnet", "training")]:
        model, feeds, free = made(SMALL[name])
        folder = out / f"{name}_{exporter}"
        if name == "resnet":  # batch norm must not be folded into the convolutions
            mode = torch.onnx.TrainingMode.TRAINING if exporter == "training" else torch.onnx.TrainingMode.EVAL
            export(model, feeds, free, folder, False, do_constant_folding=False, training=mode)
            stored = onnx.load(folder / "model.onnx").graph.initializer  # the exporter's own run has moved the statistics
            model.train(exporter == "training").load_state_dict({t.name: torch.tensor(onnx.numpy_helper.to_array(t)) for t in stored}, strict=False)
        x, labels, losses = feeds[2][0], torch.tensor([4, 0, 2]), []
        optimizer = torch.optim.SGD(model.parameters(), 0.02, momentum=0.9)
        for _ in range(8):
            optimizer.zero_grad()
            losses.append(nn.functional.cross_entropy(model(x), labels))
            losses[-1].backward()
            optimizer.step()
        statistic = model[1].running_mean.clone() if name == "resnet" else torch.zeros(0)
        results = [torch.stack(losses), model(x), statistic, torch.tensor(sum(p.numel() for p in model.parameters()))]
        write_set(folder / "training", input=[x.numpy(), labels.numpy()], output=[y.detach().numpy() for y in results])


kind, target, *chosen = sys.argv[1:]
if kind == "large":
    export_all({name: LARGE[name] for name in chosen or LARGE}, Path(target))
else:
    with tempfile.TemporaryDirectory() as temporary, zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
        out = Path(temporary)
        export_all(SMALL, out)
        quantise(out)
        train(out)
        for path in sorted(p for p in out.rglob("*") if p.is_file()):
            archive.writestr(zipfile.ZipInfo(str(path.relative_to(out))), path.read_bytes(), zipfile.ZIP_DEFLATED, 9)
