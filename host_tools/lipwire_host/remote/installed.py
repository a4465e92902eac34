"""The model and the configuration that a headset runs."""

import tempfile
from pathlib import Path

from lipwire.agent import bundle
from lipwire.model import Model, load_model
from lipwire_host.remote.agent import replies


def fetch(target: str) -> tuple[bytes, str]:
    """The content of the model's file, and the text of the configuration."""
    (_, model), (last, _) = replies(target, "fetch")
    return model, last["result"]["config"]


def model_from(content: bytes) -> Model:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, bundle.MODEL_FILE)).write_bytes(content)
        return load_model(path)
