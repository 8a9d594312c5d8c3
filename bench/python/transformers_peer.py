"""The peers for pretrained models: transformers generates, and ONNX Runtime embeds."""

import contextlib
import logging
import os
import tempfile
import timeit
import warnings

import numpy as np
import onnxruntime
import protocol
import torch
import transformers
from onnxruntime.transformers.optimizer import optimize_model
from safetensors.torch import load_file, save_file

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()
logging.disable(logging.WARNING)
warnings.simplefilter("ignore")
torch.set_grad_enabled(False)


def generate(job, prompt):
    model = transformers.AutoModelForCausalLM.from_pretrained(job["folder"], dtype="auto")
    # The first call is compared with Adjoint's, whose activations are float32 whatever the weights are.
    first = [transformers.AutoModelForCausalLM.from_pretrained(job["folder"], dtype=torch.float32)]

    @torch.inference_mode()
    def run():
        step, unread, cache, ids = first.pop() if first else model, prompt[None], None, []
        for _ in range(job["tokens"]):
            output = step(unread, past_key_values=cache, use_cache=True, logits_to_keep=1)
            unread, cache = output.logits.argmax(-1), output.past_key_values
            ids.append(unread.item())
        return torch.tensor(ids, dtype=torch.float64)

    return run


class MeanPooled(torch.nn.Module):
    def __init__(self, folder):
        super().__init__()
        self.model = transformers.AutoModel.from_pretrained(folder, add_pooling_layer=False, attn_implementation="eager")

    def forward(self, ids, mask):
        states = self.model(ids, attention_mask=(1 - mask[:, None, None, :]) * -1e30)[0]
        return torch.nn.functional.normalize((states * mask[..., None]).sum(1))


def embed(job, ids):
    mask, options = (ids != 0).float(), onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    with tempfile.TemporaryDirectory() as folder:
        path, axes = os.path.join(folder, "model.onnx"), {0: "batch", 1: "steps"}
        example = ids[:2], mask[:2]
        torch.onnx.export(MeanPooled(job["folder"]).eval(), example, path, input_names=["ids", "mask"], dynamic_axes=dict(ids=axes, mask=axes), dynamo=False)
        with contextlib.redirect_stdout(None):  # the output is for replies
            optimize_model(path, "bert").save_model_to_file(path + ".fused")
        plain, fused = (onnxruntime.InferenceSession(file, options) for file in (path, path + ".fused"))
    lengths = mask.sum(1).long().numpy()
    order = np.argsort(lengths)

    def in_batches_of(size, session):
        rows = np.split(order, range(size, len(order), size))
        batches = [{name: x.numpy()[i, : lengths[i].max()] for name, x in (("ids", ids), ("mask", mask))} for i in rows]
        return lambda: torch.from_numpy(np.concatenate([session.run(None, batch)[0] for batch in batches])[np.argsort(order)])

    def seconds(run, tries=1):
        return min(timeit.repeat(run, number=1, repeat=tries))

    sizes = sorted((1 << power for power in range(7)), key=lambda size: seconds(in_batches_of(size, plain)))
    return min((in_batches_of(size, session) for size in sizes[:3] for session in (plain, fused)), key=lambda run: seconds(run, 3))


protocol.serve(
    f"transformers {transformers.__version__} on PyTorch {torch.__version__}, ONNX Runtime {onnxruntime.__version__}, threads: {torch.get_num_threads()}",
    lambda job, inputs, _: {"generate": generate, "embed": embed}[job["kind"]](job, load_file(inputs)["x"]),
    save_file,
)
