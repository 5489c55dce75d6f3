"""A real model on this machine: a Llama from the Hugging Face hub, converted to GGUF and served by Ollama."""

import json
import os
import socket
import struct
import subprocess
from contextlib import contextmanager
from pathlib import Path

from conda_forge import program
from lsp_client import eventually
from projects import REPOSITORY

_CACHE = REPOSITORY / ".cache"
_CHAT = (
    'TEMPLATE """{{ range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}'
    '<|im_start|>assistant\n"""\n'
)


def _download(model, name):
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(model, name, cache_dir=_CACHE / "hub" / "hub"))


def _tensors(file):
    """Of a safetensors file in bfloat16, which is the upper half of a float32."""
    import numpy

    with file.open("rb") as stream:
        (length,) = struct.unpack("<Q", stream.read(8))
        listed = json.loads(stream.read(length))
    halves = numpy.memmap(file, "<u2", "r", 8 + length)
    for name, about in listed.items():
        if name != "__metadata__":
            assert about["dtype"] == "BF16"
            start, end = (offset // 2 for offset in about["data_offsets"])
            yield name, (halves[start:end].astype("<u4") << 16).view("<f4").reshape(about["shape"])


def _describe(writer, config, tokenizer):
    import gguf

    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(float(config["rope_theta"]))
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    vocabulary, special = tokenizer["model"]["vocab"], {each["content"] for each in tokenizer["added_tokens"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if each in special else gguf.TokenType.NORMAL for each in tokens])
    writer.add_token_merges(
        [each if isinstance(each, str) else " ".join(each) for each in tokenizer["model"]["merges"]]
    )
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def _converted(model):
    import gguf

    file = _CACHE / "models" / f"{model.rpartition('/')[2]}.gguf"
    if file.exists():
        return file
    config, tokenizer = (json.loads(_download(model, f"{name}.json").read_text()) for name in ("config", "tokenizer"))
    file.parent.mkdir(exist_ok=True)
    writer = gguf.GGUFWriter(partial := file.with_suffix(".partial"), "llama")
    _describe(writer, config, tokenizer)
    names, eight_bits = (
        gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"]),
        gguf.GGMLQuantizationType.Q8_0,
    )
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, weights in _tensors(_download(model, "model.safetensors")):
        if count := heads.get(name.split(".")[-2]):  # GGUF rotates neighbours, and the hub's layout halves
            weights = weights.reshape(count, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
        own = names.get_name(name, try_suffixes=[".weight"])
        if weights.ndim == 1:
            writer.add_tensor(own, weights)
        else:
            writer.add_tensor(own, gguf.quantize(weights, eight_bits), raw_dtype=eight_bits)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return partial.rename(file)


@contextmanager
def serving(model, folder):
    """The variables by which testcarve finds it."""
    ollama = program("ollama", "0.24.0", "cpu*") / "bin" / "ollama"
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    own = {"OLLAMA_HOST": address, "OLLAMA_NO_CLOUD": "1", "HOME": str(folder), "NO_PROXY": "127.0.0.1"}
    options = {"env": os.environ | own, "stderr": subprocess.STDOUT}
    settings = "PARAMETER num_ctx 4096\nPARAMETER seed 1\nPARAMETER num_thread 2\n"
    (folder / "Modelfile").write_text(f"FROM {_converted(model)}\n{_CHAT}{settings}")
    with (folder / "log").open("w") as log, subprocess.Popen([ollama, "serve"], stdout=log, **options) as server:
        try:
            eventually(lambda: subprocess.run([ollama, "list"], stdout=log, **options).returncode == 0)
            subprocess.run([ollama, "create", "small", "-f", folder / "Modelfile"], stdout=log, check=True, **options)
            named = {"PROVIDER": "local", "MODEL": "small", "BASE_URL": f"http://{address}/v1"}
            yield {f"TESTCARVE_AI_{name}": value for name, value in named.items()}
        finally:
            server.terminate()
