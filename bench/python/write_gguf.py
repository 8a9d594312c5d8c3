"""write_gguf.py FOLDER FORMAT FILE: converts a Llama in float32 for llama-bench, which needs no tokenizer."""

import json
import subprocess
import sys
from pathlib import Path

import gguf
from safetensors.numpy import load_file

folder, quantization, result = Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3])
config = json.loads((folder / "config.json").read_text())
floats = result.with_suffix(".float32")
writer = gguf.GGUFWriter(floats, "llama")
writer.add_tokenizer_model("no_vocab")
writer.add_vocab_size(config["vocab_size"])
writer.add_context_length(config["max_position_embeddings"])
writer.add_embedding_length(config["hidden_size"])
writer.add_feed_forward_length(config["intermediate_size"])
writer.add_block_count(config["num_hidden_layers"])
writer.add_head_count(config["num_attention_heads"])
writer.add_head_count_kv(config["num_key_value_heads"])
writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
writer.add_rope_freq_base(config["rope_theta"])
names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
for name, weight in load_file(folder / "model.safetensors").items():
    writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), weight)
writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
# Without --pure, the table of tokens would get more bits than it has in Adjoint.
subprocess.run([Path(sys.executable).with_name("llama-quantize"), "--pure", floats, result, quantization], check=True)
floats.unlink()
