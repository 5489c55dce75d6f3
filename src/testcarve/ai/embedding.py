"""Turns texts into vectors, with a small model on this machine."""

from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TypeAlias

from testcarve.model.errors import TestcarveError, UsageError

Embed: TypeAlias = Callable[[Sequence[str]], list[list[float]]]  # each has a length of 1

_FILES = ("tokenizer.json", "onnx/model.onnx")
_PACKAGES = ("huggingface_hub", "onnxruntime", "tokenizers")
_MOST_TOKENS = 256


def is_installed() -> bool:
    return all(map(find_spec, _PACKAGES))


def download(model: str) -> None:
    if not is_installed():
        raise UsageError(
            "this needs the extra `memory`; in testcarve's folder, run `pipx install --force '.[ai,memory]'`"
        )
    try:
        _files(model, may_download=True)
    except Exception as error:  # the hub's client passes on those of its HTTP library
        raise TestcarveError(f"cannot download {model}: {error}; check the network, or name a folder") from error


def embedder(model: str) -> Embed | None:
    """None until it has been downloaded. `model` is a name on the Hugging Face hub, or a folder."""
    import numpy
    import onnxruntime
    from tokenizers import Tokenizer, Truncation

    try:
        vocabulary, weights = _files(model, may_download=False)
    except (OSError, ValueError):
        return None
    editable = Tokenizer.from_file(vocabulary)
    editable.padding, editable.truncation = None, Truncation(max_length=_MOST_TOKENS)
    tokenizer = editable.compile()
    session = onnxruntime.InferenceSession(weights, providers=["CPUExecutionProvider"])

    def embed(text: str) -> list[float]:
        found = tokenizer.encode(text)
        given = {"input_ids": found.ids, "attention_mask": found.attention_mask, "token_type_ids": found.type_ids}
        inputs = {each.name: numpy.array([given[each.name]], numpy.int64) for each in session.get_inputs()}
        mean = session.run(None, inputs)[0][0].mean(axis=0)
        return [round(float(each), 4) for each in mean / numpy.linalg.norm(mean)]

    return lambda texts: list(map(embed, texts))


def _files(model: str, may_download: bool) -> list[str]:
    from huggingface_hub import hf_hub_download

    if Path(model).is_absolute():
        return [str((Path(model) / name).resolve(strict=True)) for name in _FILES]
    return [hf_hub_download(model, name, local_files_only=not may_download) for name in _FILES]
