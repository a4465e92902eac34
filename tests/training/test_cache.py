import numpy as np

from lipwire_host.training.cache import Cache

ARRAYS = {
    "text": np.array("café"),
    "columns": np.arange(6, dtype=np.int16).reshape(2, 3).T,
    "none": np.zeros((0, 5)),
}


def test_an_entry_comes_back_whole_without_pythons_parser(tmp_path, monkeypatch):
    cache = Cache(tmp_path)
    made = cache.fetch("key", lambda: ARRAYS)
    with monkeypatch.context() as patch:
        patch.delattr("ast.parse")  # two threads in it at once crash Python 3.11
        read = cache.fetch("key", dict)
    for name, array in ARRAYS.items():
        np.testing.assert_array_equal(read[name], array, strict=True)
        assert read[name].flags.c_contiguous and made[name].flags.c_contiguous and read[name].flags.writeable


def test_a_damaged_entry_is_made_again(tmp_path):
    cache = Cache(tmp_path)
    cache.fetch("key", lambda: ARRAYS)
    (entry,) = tmp_path.iterdir()
    whole = entry.read_bytes()
    for place in range(len(whole)):
        entry.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        read = cache.fetch("key", lambda: ARRAYS)
        assert read.keys() == ARRAYS.keys()
        assert all(np.array_equal(read[name], array) for name, array in ARRAYS.items())
    assert cache.misses > len(whole) / 3
