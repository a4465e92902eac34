"""Runs one of the face networks on a grey picture."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from lipwire.arrays import Floats
from lipwire.errors import SettingError

SIDE = 192  # of the square picture that each network takes
WEIGHTS = Path(__file__).with_name("weights")
STDERR = 2
_stderr_lock = threading.Lock()


class FaceNetwork:
    """Use it from one thread at a time."""

    def __init__(self, file_name: str) -> None:
        path = WEIGHTS / file_name
        if not path.is_file():
            raise SettingError(f"{path} is missing. Install lipwire again with pip, which adds it.")
        self._interpreter = Interpreter(model_content=path.read_bytes(), num_threads=1)
        with _quiet_stderr():
            self._interpreter.allocate_tensors()
        self._input = self._interpreter.get_input_details()[0]["index"]
        self._outputs = [output["index"] for output in self._interpreter.get_output_details()]

    def run(self, grey: Floats) -> list[Floats]:
        """Shape (SIDE, SIDE) to the network's outputs."""
        self._interpreter.set_tensor(self._input, np.stack([grey] * 3, axis=-1, dtype=np.float32)[None])
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(index) for index in self._outputs]


@contextmanager
def _quiet_stderr() -> Iterator[None]:
    """LiteRT announces XNNPACK, which makes these networks four times as fast, and has no switch for that."""
    with _stderr_lock, Path(os.devnull).open("wb") as null:
        kept = os.dup(STDERR)
        os.dup2(null.fileno(), STDERR)
        try:
            yield
        finally:
            os.dup2(kept, STDERR)
            os.close(kept)
