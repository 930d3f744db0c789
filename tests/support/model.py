"""The default model for search by meaning."""

import shutil
from pathlib import Path

import huggingface_hub
import pytest


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """A folder with the default model, since commands have a home and a cache of their own."""
    folder = tmp_path_factory.mktemp("model")
    for name in ("onnx/model_quantized.onnx", "tokenizer.json"):
        path = huggingface_hub.hf_hub_download("Xenova/all-MiniLM-L6-v2", name)
        shutil.copy(path, folder / Path(name).name)
    return folder
