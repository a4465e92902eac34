"""Raw features that wait for PCA."""

from contextlib import closing

import numpy as np
import pytest

from lipwire.errors import SettingError
from lipwire_host.training.features import spool
from lipwire_host.training.parallel import parallel_map


@pytest.fixture(autouse=True)
def little_memory(monkeypatch):
    monkeypatch.setattr(spool, "MEMORY_BYTES", 1000)


def test_features_come_back_the_same_from_memory_and_from_the_file():
    random = np.random.default_rng(0)
    arrays = [random.integers(-9999, 9999, (frames, 7), np.int16) for frames in range(1, 60)]
    with closing(spool.Spool()) as waiting:
        found = parallel_map(lambda read: read(), parallel_map(waiting.keep, arrays))
    assert all(map(np.array_equal, found, arrays))


def test_a_temporary_folder_that_cannot_be_written_is_named(monkeypatch, tmp_path):
    monkeypatch.setattr(spool.tempfile, "tempdir", str(tmp_path / "gone"))
    with closing(spool.Spool()) as waiting, pytest.raises(SettingError, match="gone cannot hold"):
        waiting.keep(np.zeros((100, 7), np.int16))
