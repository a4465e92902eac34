import numpy as np
import pytest

from lipwire.errors import VideoError
from lipwire.events import Frame
from lipwire_host.recordings.footage import encode
from lipwire_host.recordings.header import header_of


def test_a_header_follows_its_file(tmp_path):
    video = tmp_path / "take.mp4"
    for title, width in (("first", 32), ("the second", 64)):
        video.write_bytes(encode([Frame(np.zeros((16, width), np.uint8), n / 30) for n in range(3)], title))
        assert (header_of(video).title, header_of(video).size) == (title, (width, 16))
    video.unlink()
    with pytest.raises(VideoError, match="cannot be read"):
        header_of(video)
