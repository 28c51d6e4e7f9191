# /// script
# requires-python = ">=3.11"
# dependencies = ["gguf", "huggingface_hub", "numpy", "safetensors"]
# ///
"""Converts a SmolLM2 model on Hugging Face for llama.cpp: to_gguf.py MODEL FILE.

llama.cpp's own converter is not in its conda-forge package, and needs PyTorch.
"""

# mypy: disable-error-code="import-not-found"

import json
import sys
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from huggingface_hub import hf_hub_download
from safetensors import deserialize


def describe(writer: Any, config: dict[str, Any]) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def add_vocabulary(writer: Any, tokenizer_file: Path) -> None:
    tokenizer = json.loads(tokenizer_file.read_bytes())
    ids = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    gguf.SpecialVocab(tokenizer_file.parent, load_merges=True).add_to_gguf(writer)


def add_weights(writer: Any, config: dict[str, Any], weights_file: Path) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, stored in deserialize(weights_file.read_bytes()):
        tensor = gguf.dequantize(np.frombuffer(stored["data"], np.uint8), gguf.GGMLQuantizationType[stored["dtype"]])
        tensor = tensor.reshape(stored["shape"])
        # The two libraries pair a head's dimensions differently for rotary positions.
        if count := heads.get(name.split(".")[-2]):
            tensor = tensor.reshape(count, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
        precision = np.float16 if tensor.ndim == 2 else np.float32
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), tensor.astype(precision))


def main(model: str, destination: str) -> None:
    wanted = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]
    files = {name: Path(hf_hub_download(model, name)) for name in wanted}
    config = json.loads(files["config.json"].read_bytes())
    writer = gguf.GGUFWriter(destination, "llama")
    describe(writer, config)
    add_vocabulary(writer, files["tokenizer.json"])
    add_weights(writer, config, files["model.safetensors"])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
