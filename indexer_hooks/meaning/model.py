"""The ONNX model that turns a text into a vector."""

import logging
import os
import shutil
from collections.abc import Sequence
from functools import cached_property
from itertools import combinations
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation
from whoosh.lang.stopwords import stoplists

from webbase import WebbaseError, files
from webbase.errors import one_line

Vector = NDArray[np.int8]

_DEFAULT = "Xenova/all-MiniLM-L6-v2"
_WEIGHTS, _TOKENIZER = "model.onnx", "tokenizer.json"
_PUBLISHED_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx")
_MOST_TOKENS = 256
_MULTILINGUAL_VOCABULARY = 100_000
_LETTERS = 3
"""The pieces of a real word have at least so many letters on average."""
_UNRELATED = ("income tax", "a red fox", "how to boil rice", "the bus is late", "violin lessons")


class NoModel(WebbaseError):
    """The model cannot be fetched or loaded."""


class Model:
    """The model in a folder. Threads may share it. With `threads=0` it uses every core."""

    def __init__(self, folder: Path, threads: int = 1) -> None:
        if not is_in(folder):
            raise NoModel("the model has not been fetched, which each run tries to do")
        # Unless told so before it is imported, ONNX Runtime reports its use to its maker.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 4
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._session = onnxruntime.InferenceSession(
                folder / _WEIGHTS, options, ["CPUExecutionProvider"]
            )
            self._tokenizer = Tokenizer.from_file(str(folder / _TOKENIZER)).compile()
            samples = [self.embed(text) for text in _UNRELATED]
        except Exception as error:
            raise NoModel(one_line(error)) from error
        self._is_multilingual = self._tokenizer.get_vocab_size() >= _MULTILINGUAL_VOCABULARY
        self.dimensions = len(samples[0])
        units = [sample / np.linalg.norm(sample) for sample in samples]
        self._chance = float(np.mean([one @ other for one, other in combinations(units, 2)]))

    def embed(self, text: str) -> Vector:
        """Texts go one at a time, since a quantized model's answer depends on its whole batch."""
        tokens = self._tokenizer.encode(text, padding=None, truncation=Truncation(_MOST_TOKENS))
        ids = np.array([tokens.ids], np.int64)
        given = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        inputs = {each.name: given[each.name] for each in self._session.get_inputs()}
        # A model that pools its tokens by itself has an output of fewer dimensions.
        output = min(self._session.run(None, inputs), key=np.ndim)
        pooled = output.reshape(-1, output.shape[-1]).mean(axis=0)
        vector: Vector = np.rint(pooled * 127 / np.abs(pooled).max()).astype(np.int8)
        return vector

    def similarity(self, cosine: float) -> float:
        """From 0 for unrelated texts to 1. Some models give unrelated texts a cosine of .7."""
        return max(0, (cosine - self._chance) / (1 - self._chance))

    def knows_word(self, word: str) -> bool:
        """Whether it has the word whole or in long pieces. It spells nonsense letter by letter."""
        tokens = self._tokens(word)
        # One token may also be a lone letter, or the one that stands for all that is unknown.
        is_word = self._is_multilingual or (len(word) > 1 and self._tokenizer.decode(tokens) != "")
        return is_word and not word.isdigit() and len(tokens) <= max(1, len(word) / _LETTERS)

    def knows_language(self, language: str) -> bool:
        return self._is_multilingual or language in self._languages

    @cached_property
    def _languages(self) -> set[str]:
        """The languages whose commonest words are nearly all in its vocabulary."""
        return {
            language
            for language, words in stoplists.items()
            if np.mean([len(self._tokens(word)) == 1 for word in words]) > 0.8
        }

    def _tokens(self, word: str) -> list[int]:
        return self._tokenizer.encode(word, add_special_tokens=False, padding=None).ids


def is_in(folder: Path) -> bool:
    return (folder / _WEIGHTS).exists()


def fetch(name: str, folder: Path) -> Model:
    """Copy the model into the folder, so that it cannot change and no search needs the network."""
    weights = _find(name, (*_PUBLISHED_WEIGHTS, _WEIGHTS))
    # The weights come last, since they show that the copy is whole.
    for own, source in {_TOKENIZER: _find(name, [_TOKENIZER]), _WEIGHTS: weights}.items():
        with (
            source.open("rb") as original,
            files.replacing(folder / own, folder / "draft", durable=True) as copy,
        ):
            shutil.copyfileobj(original, copy)
    try:
        return Model(folder, threads=0)
    except NoModel:
        (folder / _WEIGHTS).unlink()
        raise


def _find(name: str, choices: Sequence[str]) -> Path:
    """The first of these files that the model has."""
    for choice in choices:
        path = Path(name, choice) if os.path.isabs(name) else _download(name, choice)
        if path and os.access(path, os.R_OK):
            return path
    raise NoModel(f"found no {choices[-1]} there")


def _download(name: str, file: str) -> Path | None:
    """Download a file from Hugging Face. Returns None if the repository has no such file."""
    from huggingface_hub import errors, hf_hub_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    # Its retries and progress bars would take many lines.
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    disable_progress_bars()
    try:
        return Path(hf_hub_download(_DEFAULT if name == "default" else name, file))
    except errors.RemoteEntryNotFoundError:
        return None
    except Exception as error:
        raise NoModel(one_line(error.__cause__ or error)) from error
