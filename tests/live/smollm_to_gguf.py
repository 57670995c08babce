"""Download SmolLM2-135M-Instruct and write it as a GGUF file for llama.cpp.

Usage: python smollm_to_gguf.py OUTPUT.gguf
"""

import json
import sys
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401  (teaches numpy the weights' bfloat16)
import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def settings(name):
    return json.loads(Path(hf_hub_download(MODEL, name)).read_bytes())


def describe_network(writer, config):
    for add, name in [
        (writer.add_block_count, "num_hidden_layers"),
        (writer.add_context_length, "max_position_embeddings"),
        (writer.add_embedding_length, "hidden_size"),
        (writer.add_feed_forward_length, "intermediate_size"),
        (writer.add_head_count, "num_attention_heads"),
        (writer.add_head_count_kv, "num_key_value_heads"),
        (writer.add_layer_norm_rms_eps, "rms_norm_eps"),
        (writer.add_rope_freq_base, "rope_theta"),
        (writer.add_bos_token_id, "bos_token_id"),
        (writer.add_eos_token_id, "eos_token_id"),
    ]:
        add(config[name])


def describe_tokenizer(writer):
    tokenizer = settings("tokenizer.json")
    by_id = {number: token for token, number in tokenizer["model"]["vocab"].items()}
    kinds = [gguf.TokenType.NORMAL] * len(by_id)
    for special in tokenizer["added_tokens"]:
        kinds[special["id"]] = gguf.TokenType.CONTROL
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([by_id[number] for number in range(len(by_id))])
    writer.add_token_types(kinds)
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_chat_template(settings("tokenizer_config.json")["chat_template"])


def add_weights(writer, config):
    names = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    # Rotary embeddings pair a head's two halves in Transformers, and neighbours in llama.cpp.
    head = config["hidden_size"] // config["num_attention_heads"]
    paired = np.arange(head).reshape(2, -1).T.ravel()
    for name, stored in load_file(hf_hub_download(MODEL, "model.safetensors")).items():
        weights, kind = stored.astype(np.float32), None
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            weights = weights[(np.arange(0, len(weights), head)[:, None] + paired).ravel()]
        if weights.ndim > 1:
            kind = gguf.GGMLQuantizationType.Q8_0
            weights = gguf.quantize(weights, kind)
        writer.add_tensor(names.get_name(name, [".weight"]), weights, raw_dtype=kind)


def main(output):
    partial = output.with_suffix(".partial")
    writer, config = gguf.GGUFWriter(partial, "llama"), settings("config.json")
    describe_network(writer, config)
    describe_tokenizer(writer)
    add_weights(writer, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    partial.replace(output)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
