"""Small random models that transformers saves, with its outputs and gradients, for nn/pretrained's tests.

    pretrained_fixtures.py plain FOLDER    one model of each family; nn/pretrained/testdata holds these
    pretrained_fixtures.py options FOLDER  the options of their configs, and other ways to store them
    pretrained_fixtures.py check FOLDER    loads each model that Adjoint saved there, and compares its logits
    pretrained_fixtures.py stories FOLDER  prints the greedy texts of stories260K, for testdata/stories.json

Several commands may follow one another.
"""

import json
import os
import sys
from pathlib import Path

os.environ["HF_HUB_OFFLINE"] = "1"

import tokenizers
import torch
import transformers as tf
from safetensors.torch import load_file, save_file

tf.logging.set_verbosity_error()
tf.logging.disable_progress_bar()
torch.set_num_threads(1)

WORDS = "[PAD] <pad> [CLS] [SEP] [UNK] the a cat dog sat ran on to mat park and".split()
TEXTS = ["the cat sat on the mat", "a dog", "the dog ran to the park and the cat sat on a mat and a dog ran", "a cat", "", "zebra"]
AUTO = {
    "language": tf.AutoModelForCausalLM,
    "encoder": tf.AutoModel,
    "classifier": tf.AutoModelForSequenceClassification,
    "image": tf.AutoModelForImageClassification,
}
BLOCKS = dict(hidden_size=8, intermediate_size=12, num_hidden_layers=2, num_attention_heads=2)
DECODER = dict(BLOCKS, vocab_size=16, num_key_value_heads=1, max_position_embeddings=64)
ENCODER = dict(BLOCKS, vocab_size=16, max_position_embeddings=14)
LABELS = dict(id2label={0: "no", 1: "perhaps", 2: "yes"})
FAMILIES = {
    "llama": DECODER,
    "qwen2": DECODER,
    "qwen3": dict(DECODER, head_dim=6),
    "gpt2": dict(vocab_size=16, n_embd=8, n_layer=2, n_head=2, n_positions=32, n_inner=12, bos_token_id=2, eos_token_id=2),
    "bert": ENCODER,
    "roberta": ENCODER,
    "xlm-roberta": ENCODER,
    "distilbert": dict(vocab_size=16, dim=8, hidden_dim=12, n_layers=2, n_heads=2, max_position_embeddings=14),
    "vit": dict(BLOCKS, image_size=12, patch_size=4, **LABELS),
    "resnet": dict(embedding_size=2, hidden_sizes=[8, 12], depths=[1, 2], **LABELS),
}


def tokenizer(pad):
    t = tokenizers.Tokenizer(tokenizers.models.WordPiece({w: i for i, w in enumerate(WORDS)}, unk_token="[UNK]"))
    t.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    t.post_processor = tokenizers.processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    return tf.PreTrainedTokenizerFast(tokenizer_object=t, pad_token=WORDS[pad], model_max_length=12)


def case(folder, kind, family, store=None, processor=None, dtype=torch.float32, **options):
    """Saves a model, lets store rewrite its files, and records what transformers then makes of them."""
    torch.manual_seed(0)
    model = AUTO[kind].from_config(tf.AutoConfig.for_model(family, **{**FAMILIES[family], **options}))
    for name, value in model.state_dict().items():
        if value.is_floating_point():  # unlike the usual start, this leaves no weight without effect
            value.copy_(torch.rand_like(value) + 0.5 if value.ndim == 1 and "bias" not in name else torch.randn_like(value) * 0.4)
    model.to(dtype).save_pretrained(folder)
    if store:
        store(folder, model)
    model = AUTO[kind].from_pretrained(folder, dtype=torch.float64).eval()

    expected, inputs = {}, {}
    if kind == "language":
        inputs["input_ids"] = torch.randint(16, (2, 11))
        prompt = inputs["input_ids"][:1, :5]
        expected["greedy"] = model.generate(prompt, attention_mask=torch.ones_like(prompt), do_sample=False, max_new_tokens=20, pad_token_id=0)[0, 5:]
    elif kind == "image":
        processor.save_pretrained(folder)
        expected["image"] = torch.randint(256, (3, 23, 30), dtype=torch.uint8)
        inputs["pixel_values"] = processor(expected["image"], return_tensors="pt").pixel_values.double()
    else:
        t = tokenizer(model.config.pad_token_id)
        t.save_pretrained(folder)
        seconds = [text or "a" for text in TEXTS[::-1]] if kind == "classifier" else None
        inputs = dict(t(TEXTS, seconds, padding=True, truncation=True, return_tensors="pt", return_token_type_ids=family != "distilbert"))
    output = model(**inputs)[0]
    upstream = torch.randn_like(output)
    (output * upstream).sum().backward()
    expected.update(inputs, output=output, upstream=upstream)

    # Saving the gradients as a model gives them the names of the files.
    for parameter in model.parameters():
        parameter.data = torch.zeros_like(parameter) if parameter.grad is None else parameter.grad
    scratch = folder / "gradients"
    model.save_pretrained(scratch)
    expected.update({"gradient/" + name.replace(".gamma", ".weight").replace(".beta", ".bias"): value for name, value in load_file(scratch / "model.safetensors").items()})
    save_file({k: (v.float() if v.is_floating_point() else v).detach().contiguous().clone() for k, v in expected.items()}, folder / "expected.safetensors")
    for path in scratch.iterdir():
        path.unlink()
    scratch.rmdir()


def plain(add):
    for family in "llama", "qwen2", "qwen3", "gpt2":
        add(family, "language", family)
    add("bert", "encoder", "bert")
    add("roberta", "classifier", "roberta", **LABELS)
    add("distilbert", "classifier", "distilbert")
    add("vit", "image", "vit", processor=tf.ViTImageProcessor(size=dict(height=12, width=12)))
    add("resnet", "image", "resnet", processor=tf.ConvNextImageProcessor(size=dict(shortest_edge=17), image_mean=[0.4, 0.5, 0.6]))


def with_config(drop=(), **fields):
    def store(folder, _):
        config = json.loads((folder / "config.json").read_text())
        (folder / "config.json").write_text(json.dumps({**{k: v for k, v in config.items() if k not in drop}, **fields}))

    return store


def with_weights(change, file="model.safetensors"):
    def store(folder, _):
        weights = change({k: v.clone() for k, v in load_file(folder / "model.safetensors").items()})
        (folder / "model.safetensors").unlink()
        (torch.save if file.endswith(".bin") else save_file)(weights, folder / file)

    return store


def in_shards(folder, model):
    (folder / "model.safetensors").unlink()
    model.save_pretrained(folder, max_shard_size=1000)


def first_gpt2(weights):
    masks = {f"h.{i}.attn.bias": torch.ones(1, 1, 32, 32).tril() for i in range(2)}
    return {k.removeprefix("transformer."): v for k, v in weights.items()} | masks


def first_bert(weights):
    older = {"bert." + k.replace("LayerNorm.weight", "LayerNorm.gamma").replace("LayerNorm.bias", "LayerNorm.beta"): v for k, v in weights.items()}
    return older | {"bert.embeddings.position_ids": torch.arange(14)[None], "cls.predictions.bias": torch.zeros(16)}


def options(add):
    def language(name, **given):
        add(name, "language", name.split("-")[0], **given)

    def rope(**given):
        return dict(head_dim=16, rope_parameters=dict(rope_theta=100.0, **given))

    llama3 = dict(rope_type="llama3", factor=8.0, low_freq_factor=1.0, high_freq_factor=4.0, original_max_position_embeddings=32)
    language("llama-tied", tie_word_embeddings=True, pad_token_id=3, num_attention_heads=4, num_key_value_heads=2, eos_token_id=[5, 9])
    language("llama-biases", attention_bias=True, mlp_bias=True, hidden_act="gelu", rms_norm_eps=0.1, num_key_value_heads=2, head_dim=6)
    language("llama-linear", **rope(rope_type="linear", factor=3.0))
    language("llama-llama3", **rope(**llama3))
    language("llama-version4", head_dim=16, store=with_config(["rope_parameters", "dtype"], rope_theta=50.0, rope_scaling=llama3, torch_dtype="float32"))
    language("llama-defaults", num_key_value_heads=2, store=with_config(["rope_parameters", "head_dim", "num_key_value_heads", "rms_norm_eps", "tie_word_embeddings"], rope_scaling=None))
    language("llama-bfloat16", dtype=torch.bfloat16, tie_word_embeddings=True)
    language("llama-float16", dtype=torch.float16)
    language("llama-shards", store=in_shards)
    language("llama-bin", tie_word_embeddings=True, store=with_weights(lambda w: w | {"lm_head.weight": w["model.embed_tokens.weight"]}, "pytorch_model.bin"))
    language("llama-untied-by-its-file", store=with_config(tie_word_embeddings=True))
    language("qwen2-yarn", **rope(rope_type="yarn", factor=4.0, original_max_position_embeddings=16))
    language("qwen2-window", use_sliding_window=True, sliding_window=3, max_window_layers=1)
    language("qwen2-unused-window", store=with_config(["layer_types"], sliding_window=3, max_window_layers=0))
    language("qwen3-yarn", **rope(rope_type="yarn", factor=2.0, original_max_position_embeddings=32, beta_fast=4, truncate=False, mscale=2.0, mscale_all_dim=0.5))
    language("qwen3-window", use_sliding_window=True, sliding_window=4, layer_types=["sliding_attention", "full_attention"], attention_bias=True)
    language("qwen3-defaults", head_dim=128, tie_word_embeddings=True, store=with_config(["head_dim"]))
    language("gpt2-scales", scale_attn_weights=False, scale_attn_by_inverse_layer_idx=True, activation_function="quick_gelu", tie_word_embeddings=False)
    language("gpt2-first", n_inner=None, store=with_weights(first_gpt2))
    language("gpt2-bfloat16", dtype=torch.bfloat16, layer_norm_epsilon=0.1)

    for family in "roberta", "xlm-roberta", "distilbert":
        add(family, "encoder", family)
    add("bert-first", "encoder", "bert", store=with_weights(first_bert, "pytorch_model.bin"))
    add("bert-options", "encoder", "bert", hidden_act="gelu_new", layer_norm_eps=0.1, type_vocab_size=1, dtype=torch.float16)
    add("roberta-padding", "encoder", "roberta", pad_token_id=0, hidden_act="relu")
    add("distilbert-options", "encoder", "distilbert", sinusoidal_pos_embds=True, activation="relu")
    add("bert", "classifier", "bert", **LABELS)
    add("xlm-roberta", "classifier", "xlm-roberta", num_labels=1)

    deit = tf.DeiTImageProcessor(size=dict(height=15, width=19), crop_size=dict(height=8, width=12), do_normalize=False)
    add("vit-oblong", "image", "vit", processor=deit, image_size=[8, 12], patch_size=[4, 3], qkv_bias=False, hidden_act="silu", dtype=torch.bfloat16)
    shorter = tf.ViTImageProcessor(size=dict(shortest_edge=20), rescale_factor=0.01)
    add("resnet-basic", "image", "resnet", processor=shorter, layer_type="basic", downsample_in_first_stage=True, hidden_act="gelu", dtype=torch.float16)
    cropping = tf.ConvNextImageProcessor(size=dict(shortest_edge=16), crop_pct=0.7, resample=2)
    add("resnet-strides", "image", "resnet", processor=cropping, downsample_in_bottleneck=True)


def check(root):
    for folder in sorted(root.glob("*/*")):
        kind = folder.parent.name
        model, found = AUTO[kind].from_pretrained(folder, dtype=torch.float64, output_loading_info=True)
        assert not any(found.values()), (folder, found)
        given = load_file(folder / "expected.safetensors")
        output = model.eval()(given["input"].double() if kind == "image" else given["input"])[0]
        torch.testing.assert_close(given["output"].double(), output, rtol=1e-4, atol=1e-4 * output.abs().max().item(), msg=lambda m: f"{folder}: {m}")
        if (folder / "tokenizer.json").exists():
            tf.AutoTokenizer.from_pretrained(folder)
        print(folder.name)


def stories(folder):
    model, words = tf.AutoModelForCausalLM.from_pretrained(folder), tf.AutoTokenizer.from_pretrained(folder)
    cases = []
    for prompt, penalty, count in ("Once upon a time", 1.0, 400), ("Zoë saw a 🐱 and", 1.3, 100):
        given = words(prompt, return_tensors="pt").input_ids
        ids = model.generate(given, do_sample=False, max_new_tokens=count, repetition_penalty=penalty)[0]
        cases.append(dict(prompt=prompt, penalty=penalty, ids=ids[given.shape[1] :].tolist(), text=words.decode(ids, skip_special_tokens=True)))
    print(json.dumps(cases))


if __name__ == "__main__":
    for command, root in zip(sys.argv[1::2], map(Path, sys.argv[2::2]), strict=True):
        if command in ("check", "stories"):
            {"check": check, "stories": stories}[command](root)
        else:
            {"plain": plain, "options": options}[command](lambda name, kind, *args, **given: case(root / kind / name, kind, *args, **given))
